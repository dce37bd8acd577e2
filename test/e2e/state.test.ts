/** Local planes with `--state`. */
import { cpSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { CatherdClient } from '../../lib/client';
import { MODEL, python, shell } from './drivers';
import { folderWith, runCli, startCli, until } from './harness';

async function serve(state: string, ...flags: string[]) {
  const info = path.join(folderWith(), 'info.json');
  const { child, result } = startCli(['local', '--state', state, '--info', info, ...flags]);
  await until(() => existsSync(info));
  return { child, result, client: new CatherdClient({ url: JSON.parse(readFileSync(info, 'utf8')).apiUrl }) };
}

test.concurrent('kill -9 loses no finished job, and the others go on with the next plane', async () => {
  const [state, out, gate] = [folderWith(), folderWith(), path.join(folderWith(), 'gate')];
  const first = await serve(state, '--slots', '1');
  const done = await first.client.submitJob({ name: 'done', ...python('print("trained"); upload(model)') });
  await first.client.waitForJob(done.id);
  const running = await first.client.submitJob(shell(`test -e ${gate} || { touch ${gate}; sleep 600; }`));
  await until(() => existsSync(gate));
  const group = await first.client.submitGroup({
    jobs: Array(3).fill(shell('test -s model.cbm', { files: ['job:done'], limits: { attempts: 1 } })),
    maxInFlight: 2,
  });
  await until(
    () => first.client.getGroup(group.id),
    ({ counts }) => counts.waiting === 2,
  );
  expect(await runCli(['local', '--state', state])).toMatchObject({
    code: 3,
    stderr: expect.stringContaining('Another plane is using'),
  });

  first.child.kill('SIGKILL');
  await first.result;
  const { client, child, result } = await serve(state);

  expect(await client.waitForJob(running.id)).toMatchObject({
    status: 'succeeded',
    attempts: [{ error: { code: 'HOST_LOST' } }, { exitCode: 0 }],
  });
  expect(await client.waitForGroup(group.id)).toMatchObject({ counts: { succeeded: 3 } });
  expect(readFileSync((await client.downloadResults(done.id, out)).model)).toEqual(MODEL);
  expect((await runCli(['logs', 'done', '--local'], { env: { CATHERD_STATE: state } })).stdout).toContain(
    'trained',
  );
  child.kill('SIGINT');
  expect((await result).code).toBe(0);
});

/** Never edit the fixture: a release that stores something else adds a folder of its own, and must still open this one. */
test.concurrent(
  'a folder of format 1 opens, twice over, with its results, logs and unfinished jobs',
  async () => {
    const [state, out] = [folderWith(), folderWith()];
    cpSync(path.join(__dirname, '../formats/state-1'), state, { recursive: true });
    const run = (...args) => runCli([...args, '--state', state]);

    const logs = await run('logs', 'finished');
    const waited = await run('wait', 'cut off', '--json');
    await run('results', 'finished', '--out', out);

    expect(logs.stdout).toContain('counting pixels');
    expect(JSON.parse(waited.stdout)).toMatchObject({
      status: 'succeeded',
      attempts: [{ error: { code: 'HOST_LOST' } }, {}],
    });
    expect(readFileSync(path.join(out, 'count.txt'), 'utf8')).toBe('42\n');
  },
);

test.each([
  [{ 'notes.txt': 'mine' }, 'holds other files'],
  [{ 'state.json': '{"format":2}' }, 'takes a later release'],
  [
    { 'state.json': '{"format":1}\n', 'journal.jsonl': '{"removed":[]}\n{"rows":\n{"removed":[]}\n' },
    'Line 2 of',
  ],
])('a folder with %j is refused, and left as it is', async (files, message) => {
  const state = folderWith(files);

  expect(await runCli(['list', '--state', state])).toMatchObject({
    code: 3,
    stderr: expect.stringContaining(message),
  });
  const left = readdirSync(state, { withFileTypes: true }).filter((entry) => !entry.isDirectory());
  expect(
    Object.fromEntries(left.map(({ name }) => [name, readFileSync(path.join(state, name), 'utf8')])),
  ).toEqual(files);
});
