import type { BatchJob } from '../../lib/core/batch/batch';
import { isLive, type Job } from '../../lib/core/records/job';
import { advance, type Advanced } from '../../lib/app/jobs/advance';
import { settleIntents } from '../../lib/app/batch/intents';
import { pacedBatch } from '../../lib/app/batch/paced-batch';
import type { Ports } from '../../lib/app/ports';

/** Compares jobs with Batch, S3 and the clock. `heard` is what Batch has said already in this sweep. */
export async function reconcile(
  ports: Ports,
  due: readonly Job[],
  deadlineMs: number,
  heard: ReadonlyMap<string, BatchJob | null> = new Map(),
): Promise<Advanced> {
  const jobs = await settleIntents(ports, due, deadlineMs);
  const runs = jobs.flatMap((job) => job.attempts.flatMap((attempt) => attempt.runs));
  const unheard = runs.filter((run) => isLive(run) && !heard.has(run.id)).map((run) => run.id);
  const { batchJobs, error } = await pacedBatch(ports, deadlineMs).ask(unheard);
  // A failed call is no evidence, but S3 can still end a job.
  if (error) ports.telemetry.warn('Could not describe some Batch jobs', { error });
  const batch = new Map([...heard, ...batchJobs]);
  return advance(ports, jobs, () => ({ swept: true, batch }));
}
