import { acceptJob } from '../../../lib/app/jobs/accept';
import { parseSince } from '../../../lib/core/api/filter-text';
import { crash, endedGroup, SPEC } from '../../support/history';
import { memoryServices } from '../../support/services';
import { catherd, servedPlane } from '../catherd';

async function planeWith(members: object[]) {
  const services = memoryServices();
  const old = await acceptJob(services.ports, {
    ...SPEC,
    name: 'old',
    tags: { site: 'sinop', year: '2026' },
  });
  const group = await endedGroup(services.ports, members.length, (i) => members[i], { name: 'tiles' });
  const plane = await servedPlane(services);
  return { old, group, run: (...args) => catherd(plane, args) };
}

test.each([
  ['90m', '2026-05-01T10:30:00.000Z'],
  ['2026-04-30', '2026-04-30T00:00:00.000Z'],
  ['2026-04-30 08:15', '2026-04-30T08:15:00.000Z'],
  ['2026-04-30T08:15:00+02:00', '2026-04-30T06:15:00.000Z'],
  ['2026-02-30', undefined],
  ['7', undefined],
])('since %s is %s', (text, time) => {
  expect(parseSince(text, Date.parse('2026-05-01T12:00:00Z'))).toBe(time);
});

test('a job is found by its name or tags under a group of 520, and the group by its name', async () => {
  const { old, group, run } = await planeWith(Array(520).fill({}));

  expect((await run('status', 'old', '--json')).json().id).toBe(old.id);
  expect(
    (await run('list', '--tag', 'site=sinop', '--tag', 'year=2026', '--json')).json().jobs,
  ).toMatchObject([{ id: old.id }]);
  expect((await run('list', '--groups')).stdout).toMatch(
    new RegExp(`${group.id} +done .*Z +- +≥ 0\\.\\d+ USD +520 +520 +0 +tiles`),
  );
  expect(await run('status', 'tiles')).toMatchObject({
    stdout: expect.stringContaining('31,200 vCPU-seconds'),
    stderr: expect.stringContaining('With reuseContainers: true'),
  });
  expect((await run('list', '--groups')).stdout).toMatch(/Z +1 min 0 s +0\.\d+ USD +520/);
});

test('a search lists standalone jobs, groups, and the steps of chains by their whole names', async () => {
  const { old, group, run } = await planeWith([{ spec: { ...SPEC, name: 'model' } }]);
  const found = async (...args) => (await run('list', '--search', ...args)).stdout.match(/^[jg]\w{20}\S*/gm);

  expect(await found('OL')).toEqual([old.id]);
  expect(await found('L')).toEqual([old.id, group.id]);
  expect(await found('L', '--groups')).toEqual([group.id]);
  expect(await found('L', '--status', 'queued')).toEqual([old.id]);
  expect(await found('model')).toEqual([`${group.id}-000000`]);
  expect(await found('MOD', '--group', 'tiles')).toEqual([`${group.id}-000000`]);
  for (const copied of [`job:${old.id}`, `"${old.id}".`, `${old.id},`])
    expect(await found(copied)).toEqual([old.id]);
  expect(await found(`job:${group.id}-000000`)).toEqual([`${group.id}-000000`]);
  expect(await run('list', '--search', 'nobody')).toMatchObject({
    stdout: '',
    stderr: expect.stringMatching(/^Nothing matches/),
  });
  expect((await run('list', '--search', 'TILES')).stderr).toBe('');
});

test('explain gives each cause of a group once, and rerun takes its failed jobs', async () => {
  const { group, run } = await planeWith([
    {},
    crash('KeyError: 1'),
    crash('OSError: disk full'),
    crash('KeyError: 2'),
  ]);

  const { stdout } = await run('explain', 'tiles');

  expect(stdout.match(/^\d+ jobs?: .*/gm)).toEqual([
    '2 jobs: DRIVER_FAILED: KeyError: …',
    '1 job: DRIVER_FAILED: OSError: disk full',
  ]);
  expect((await run('rerun', 'tiles')).stderr).toContain('Add --failed');
  expect((await run('rerun', 'tiles', '--failed', '--json')).json()).toMatchObject({
    rerunOf: group.id,
    total: 3,
  });
});

test('one cause among those of a code is listed and rerun, by a job that has it', async () => {
  const { old, group, run } = await planeWith([
    crash('KeyError: 1'),
    crash('OSError: disk full'),
    crash('KeyError: 2'),
  ]);
  const [first, , third] = [0, 1, 2].map((index) => `${group.id}-00000${index}`);

  const { jobs } = (await run('list', '--like', third, '--json')).json();

  expect(jobs.map(({ id }) => id)).toEqual([third, first]);
  expect((await run('rerun', 'tiles', '--failed', '--like', old.id)).stderr).toContain(
    'not the id of a job that has failed',
  );
  expect((await run('rerun', 'tiles', '--failed', '--like', third, '--json')).json().total).toBe(2);
});

test('compare keeps apart close scores and long values, and never passes off where a search started as its result', async () => {
  const trained = (accuracy, file, more = {}) => ({
    spec: { train: { data: [`s3://data/${'long/'.repeat(20)}${file}`], params: { depth: 4 }, ...more } },
    metrics: { accuracy, leftOut: 1 },
  });
  const { group, run } = await planeWith([
    trained(0.91231, 'a.csv'),
    trained(0.91234, 'b.csv', { search: { trials: 2 } }),
  ]);

  const { stdout } = await run('compare', `${group.id}-000000`, `${group.id}-000001`);

  for (const line of [
    /accuracy +0.91231 +0.91234/,
    /leftOut +1 +1$/m,
    /\* depth +4 +-/,
    /starting depth +- +4/,
    /data .*a\.csv .*b\.csv/,
  ])
    expect(stdout).toMatch(line);
});

test('compare marks what differs, and says when scores are not of the same rows', async () => {
  const trained = (depth, accuracy, validation = { folds: 5 }) => ({
    spec: { train: { data: ['s3://data/a.csv'], validation, params: { depth, iterations: 50 } } },
    metrics: { accuracy },
  });
  const { group, run } = await planeWith([
    trained(4, 0.8),
    trained(6, 0.9),
    trained(6, 0.7, { folds: 5, blockKm: 50 } as any),
  ]);
  const compare = (...indexes) => run('compare', ...indexes.map((i) => `${group.id}-00000${i}`));

  const [alike, unlike] = [await compare(0, 1), await compare(1, 2)];

  expect(
    alike.stdout
      .match(/^\* .*/gm)
      .slice(1)
      .map((line) => line.split(/ +/)),
  ).toEqual([
    ['*', 'accuracy', '0.8000', '0.9000'],
    ['*', 'depth', '4', '6'],
  ]);
  expect([alike.stderr, unlike.stderr]).toEqual([
    '',
    expect.stringContaining('differ in validation.blockKm'),
  ]);
});

test('compare does not take hidden values for equal', async () => {
  const withRate = (LR) => ({ spec: { command: { argv: ['fit'], env: { LR } } } });
  const { group, run } = await planeWith([withRate('0.1'), withRate('0.5')]);

  const { stderr } = await run('compare', `${group.id}-000000`, `${group.id}-000001`);

  expect(stderr).toContain('may differ in env.LR');
});

test("a local plane's stand-in for a caller is not shown, and a real one is", async () => {
  const callers = ['arn:aws:iam::000000000000:root', 'arn:aws:iam::111122223333:root'];
  const { group, run } = await planeWith(callers.map((submittedBy) => ({ submittedBy })));

  expect((await run('status', `${group.id}-000000`)).stdout).toMatch(/^(?!.*submitted by).*Timeline/s);
  expect((await run('status', `${group.id}-000001`)).stdout).toContain(callers[1]);
});
