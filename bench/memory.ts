/** The launcher is the one function that reads all of a group. This measures the real heap that it holds. */
import { acceptGroup } from '../lambdas/control/groups';
import type { Plane } from '../lambdas/control/ports';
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
  const alone = (plane: Plane): Plane => ({
    ...plane,
    table: {
      ...plane.table,
      put: (row) => (row.key.startsWith('job#') ? Promise.resolve(true) : plane.table.put(row)),
    },
    workflows: {
      ...plane.workflows,
      startLauncher: async () => {},
      startJob: async () => {
        if (++launched % (count / SAMPLES) === 0) peakMiB = Math.max(peakMiB, heapMiB() - baseMiB);
      },
    },
  });
  const { id } = await world.call((plane) => acceptGroup(alone(plane), { source }));
  baseMiB = heapMiB();
  while (!(await world.call((plane) => step(alone(plane), { groupId: id, execution: 1 }))).done);
  if (launched !== count) throw new Error(`Launched ${launched} of ${count} jobs`);
  return { peakMiB };
}
