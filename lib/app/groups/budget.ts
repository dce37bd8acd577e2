/**
 * Keeps a group to its `maxUsd`. Each of its jobs adds what it has spent to the group's counters whenever it is stored, which
 * for a running job is on each sweep. So the sum takes 32 reads, however many jobs there are, and whoever adds to it checks it.
 */
import pMap from 'p-map';
import { finished, type Group, overBudgetError } from '../../core/records/group';
import { isRunning, type Job } from '../../core/records/job';
import { groupBy } from '../../core/group-by';
import { PARALLEL } from '../collections';
import type { Ports } from '../ports';
import { loadGroup, readCounters } from '../stores/group-store';
import { callOff } from './control';

/** `isSpending`: a driver is known to run, which it may even after the group's last job has ended. */
async function keepBudget(ports: Ports, group: Group, isSpending: boolean): Promise<void> {
  if (group.maxUsd === undefined || group.canceledAtMs !== undefined) return;
  const { counts, spentUsd } = await readCounters(ports, group);
  if (spentUsd <= group.maxUsd || (finished(counts) >= group.total && !isSpending)) return;
  await callOff(ports, group.id, (current) =>
    Promise.resolve({
      ...current,
      spentAtStopUsd: spentUsd,
      unlaunchedFrom: current.phase === 'launching' ? current.position : undefined,
      error: current.error ?? overBudgetError(current, spentUsd),
    }),
  );
}

/** For jobs that have just been stored. `swept`: Batch has just been asked about them. Returns those whose group could not be checked. */
export async function keepBudgets(
  ports: Ports,
  jobs: Iterable<Job>,
  swept: (job: Job) => boolean,
): Promise<Map<Job, unknown>> {
  const failures = new Map<Job, unknown>();
  const charged = groupBy(
    [...jobs].filter((job) => job.chargedMicroUsd),
    (job) => job.group?.id ?? '',
  );
  await pMap(
    charged,
    async ([id, members]) => {
      try {
        const group = await loadGroup(ports, id);
        if (group)
          await keepBudget(
            ports,
            group,
            members.some((job) => swept(job) && isRunning(job)),
          );
      } catch (error) {
        for (const job of members) failures.set(job, error);
      }
    },
    PARALLEL,
  );
  return failures;
}
