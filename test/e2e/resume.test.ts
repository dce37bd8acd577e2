import path from 'node:path';
import { PACKAGE_ROOT } from '../../lib/local/paths';
import { descendantsOf, processes, withOwnPlane } from './harness';

test('a training that is killed midway resumes from its snapshot', () =>
  withOwnPlane({}, async (plane) => {
    const name = 'north.parquet';
    const { prefix } = await plane.client.upload([
      { name, path: path.join(PACKAGE_ROOT, 'examples/crops', name) },
    ]);
    const params = { iterations: 1500, depth: 5, snapshot_interval: 1 };
    const { id } = await plane.client.submitJob({ train: { data: [prefix + name], target: 'crop', params } });
    await plane.untilLogged(id, /Saved a snapshot/);

    const ours = descendantsOf(process.pid);
    const trainer = processes().find(
      ({ pid, command }) => ours.includes(pid) && command.includes('catherd.training'),
    );
    process.kill(trainer.pid, 'SIGKILL');
    const job = await plane.untilStopped(id);

    expect(job).toMatchObject({ status: 'succeeded', attempts: [{ exitCode: 137 }, { exitCode: 0 }] });
    const log = await plane.logOf(id);
    expect(log).toContain('Resuming from the snapshot');
    expect(log).not.toContain('Starting again');
  }));
