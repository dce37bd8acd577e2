/** `catherd local` as a process: found by other commands, side by side with another, and gone without a trace. */
import { existsSync, readFileSync, readdirSync } from 'node:fs';
import path from 'node:path';
import { shell } from './drivers';
import { descendantsOf, folderWith, processes, runCli, startCli, until } from './harness';

/** A plane that runs one job, whose driver ignores SIGTERM and has detached a child. */
async function busyPlane(CATHERD_PLANES_DIR) {
  const script = 'trap "" TERM; python -c "import os, time; os.setsid(); time.sleep(600)" & echo ready; wait';
  const cwd = folderWith({ 'job.json': JSON.stringify(shell(script, { image: 'plain' })) });
  const options = { cwd, env: { CATHERD_PLANES_DIR, TMPDIR: folderWith() } };
  const { child, result, output } = startCli(['local', '--info', 'info.json'], options);
  const cli = (...args) => runCli([...args, '--local'], options);
  await until(() => existsSync(path.join(cwd, 'info.json')) || child.exitCode !== null);
  expect({ ...output, exitCode: child.exitCode }).toMatchObject({ exitCode: null });
  const { id } = JSON.parse((await cli('submit', 'job.json', '--json')).stdout);
  await until(
    () => cli('logs', id),
    ({ stdout }) => stdout.includes('ready'),
  );
  const pids = descendantsOf(child.pid);
  expect(
    processes()
      .filter(({ pid }) => pids.includes(pid))
      .map(({ command }) => command)
      .join(),
  ).toMatch(/setsid/);
  return {
    id,
    child,
    result,
    cli,
    info: JSON.parse(readFileSync(path.join(cwd, 'info.json'), 'utf8')),
    leftovers: () => [
      ...processes().filter(({ pid }) => pids.includes(pid)),
      ...readdirSync(options.env.TMPDIR),
    ],
  };
}

test('two planes run side by side, and neither Ctrl-C nor SIGKILL leaves anything behind', async () => {
  const registry = folderWith();
  const [first, second] = await Promise.all([busyPlane(registry), busyPlane(registry)]);
  const idsOn = async ({ info }) =>
    (await (await fetch(`${info.apiUrl}/v1/jobs`)).json()).jobs.map(({ id }) => id);
  expect([await idsOn(first), await idsOn(second)]).toEqual([[first.id], [second.id]]);
  expect(new URL(first.info.apiUrl).hostname).toBe('127.0.0.1');

  first.child.kill('SIGINT');
  expect((await first.result).code).toBe(0);
  expect(first.leftovers()).toEqual([]);
  expect(JSON.parse((await second.cli('status', second.id, '--json')).stdout).status).toBe('running');

  second.child.kill('SIGKILL');
  await until(second.leftovers, (left) => left.length === 0);
  expect((await second.cli('list')).code).toBe(3);
  expect(readdirSync(registry)).toEqual([]);
});
