/** Settles SubmitJob calls whose result nobody recorded: a timeout, a 5xx, or a crash. */
import pMap from 'p-map';
import { INTENT_SETTLES_MS } from '../../core/decision/due';
import { type Job, laneOf } from '../../core/records/job';
import { poolOf } from '../../core/batch/sizing';
import { adoptListed } from './adopt';
import { advance } from '../jobs/advance';
import { groupBy } from '../../core/group-by';
import { loadJobs } from '../stores/job-store';
import { pacedBatch } from './paced-batch';
import type { Ports } from '../ports';

/**
 * Looks each overdue intent up by its name, and returns the jobs as they then stand. An intent that Batch does
 * not show is withdrawn, which frees the job for a new one. Should it show up after all, it is a duplicate.
 */
export async function settleIntents(ports: Ports, jobs: readonly Job[], deadlineMs: number): Promise<Job[]> {
  const { config, clock, telemetry } = ports;
  const overdue = jobs.flatMap((job) =>
    job.attempts.flatMap(({ intent, resources }) =>
      intent && clock.now() - intent.atMs >= INTENT_SETTLES_MS ? [{ job, name: intent.name, resources }] : [],
    ),
  );
  if (overdue.length === 0) return [...jobs];

  const batch = pacedBatch(ports, deadlineMs);
  const lookedUp: string[] = [];
  const lookUp = async ([name, [first]]: [string, typeof overdue]): Promise<void> => {
    const queue = first && config.pools[poolOf(first.resources, config)]?.queues[laneOf(first.job)];
    try {
      const listed = queue ? (await batch.list(queue, { name })).jobs : [];
      for (const one of listed) await adoptListed(ports, one);
      lookedUp.push(name);
    } catch (error) {
      telemetry.warn('Could not look up a submission', { name, jobId: first?.job.id, error });
    }
  };
  await pMap(
    groupBy(overdue, (one) => one.name),
    lookUp,
    { concurrency: 8 },
  );

  // Adoption has closed the intents of a listed job's members. Whichever of these are still open have no Batch job.
  const fresh = await loadJobs(
    ports,
    overdue.map(({ job }) => job.id),
  );
  const { jobs: settled } = await advance(ports, [...fresh.values()], () => ({
    withdrawn: { names: lookedUp },
  }));
  return jobs.map((job) => settled.get(job.id) ?? job);
}
