import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { keepTail, startSandbox } from '../../lib/local/sandbox';
import { isAlive } from '../e2e/harness/processes';

const sh = (script, env = {}) =>
  startSandbox(['sh', '-c', script], () => ({ PATH: process.env.PATH, ...env }));

test('a command gets only the variables given, and a folder that goes when it ends', async () => {
  process.env.SECRET = 'leaked';
  const sandbox = sh('touch file; echo "$GIVEN/$SECRET $TMPDIR"; exit 7', { GIVEN: 'given' });
  const tail = keepTail(sandbox);

  const [exitCode] = await Promise.all([sandbox.exit, once(sandbox.output[0], 'end')]);

  const [seen, folder] = tail().split(' ');
  expect([exitCode, seen, folder, existsSync(folder)]).toEqual([
    7,
    'given/',
    expect.stringMatching(/catherd-/),
    false,
  ]);
});

test('a signal shows in the exit code', async () => {
  const sandbox = sh('exec sleep 600');

  sandbox.kill('SIGTERM');

  expect(await sandbox.exit).toBe(143);
});

test.each([
  ['in its group', 'env -i'],
  ...(process.platform === 'linux' ? [['in a session of its own', 'setsid']] : []),
])('a child %s does not outlive the command', async (_, launcher) => {
  const sandbox = sh(`mkfifo up; ${launcher} sh -c 'echo $$; echo > up; exec sleep 600' & read _ < up`);

  // The child holds the output open for as long as it lives.
  const [pid] = await Promise.all([text(sandbox.output[0]), sandbox.exit]);

  expect([Number(pid) > 0, isAlive(Number(pid))]).toEqual([true, false]);
});

test('a program that is missing is an error, not an exit code', async () => {
  await expect(startSandbox(['no-such-program'], () => ({})).exit).rejects.toMatchObject({ code: 'ENOENT' });
});

(process.platform === 'linux' ? test : test.skip)(
  'the output ends even if a process gets away with it',
  async () => {
    const sandbox = sh(`mkfifo up; env -i setsid sh -c 'echo $$; echo > up; exec sleep 600' & read _ < up`);

    const pid = Number(await text(sandbox.output[0]));

    expect(isAlive(pid)).toBe(true);
    process.kill(pid);
  },
);
