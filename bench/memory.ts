/** The launcher is the one function that reads all of a group. This measures the real heap that it holds. */
import { acceptGroup } from '../lib/app/groups/accept';
import type { Ports } from '../lib/app/ports';
import { step } from '../lambdas/launcher/launcher';
import { World } from '../test/simulation/world';
import { likeJob, putSource } from './workloads';

const SAMPLES = 20;

function heapMiB(): number {
  gc!();
  return process.memoryUsage().heapUsed / 2 ** 20;
}

/** Jobs and executions are dropped instead of stored, so that only the launcher's own memory can grow. */
export async function launcherHeap(count: number) {
  const world = new World();
  const source = putSource(world, count, likeJob);
  let [launched, peakMiB, baseMiB] = [0, 0, 0];
  const alone = (ports: Ports): Ports => ({
    ...ports,
    table: {
      ...ports.table,
      put: (row) => (row.key.startsWith('job#') ? Promise.resolve(true) : ports.table.put(row)),
    },
    workflows: {
      ...ports.workflows,
      startLauncher: async () => {},
      startJob: async () => {
        if (++launched % (count / SAMPLES) === 0) peakMiB = Math.max(peakMiB, heapMiB() - baseMiB);
      },
    },
  });
  const { id } = await world.call((ports) => acceptGroup(alone(ports), { source }));
  baseMiB = heapMiB();
  while (!(await world.call((ports) => step(alone(ports), { groupId: id, execution: 1 }))).done);
  if (launched !== count) throw new Error(`Launched ${launched} of ${count} jobs`);
  return { peakMiB };
}
