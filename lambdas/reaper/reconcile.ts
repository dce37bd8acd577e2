import type { BatchJob } from '../../lib/core/batch';
import { isLive, type Job } from '../../lib/core/job';
import { advance, type Advanced } from '../control/advance';
import { settleIntents } from '../control/intents';
import { pacedBatch } from '../control/paced-batch';
import type { Plane } from '../control/ports';

/** Compares jobs with Batch, S3 and the clock. `heard` is what Batch has said already in this sweep. */
export async function reconcile(
  plane: Plane,
  due: readonly Job[],
  deadlineMs: number,
  heard: ReadonlyMap<string, BatchJob | null> = new Map(),
): Promise<Advanced> {
  const jobs = await settleIntents(plane, due, deadlineMs);
  const runs = jobs.flatMap((job) => job.attempts.flatMap((attempt) => attempt.runs));
  const unheard = runs.filter((run) => isLive(run) && !heard.has(run.id)).map((run) => run.id);
  const { words, error } = await pacedBatch(plane, deadlineMs).ask(unheard);
  // A failed call is no evidence, but S3 can still end a job.
  if (error) plane.telemetry.warn('Could not describe some Batch jobs', { error });
  const batch = new Map([...heard, ...words]);
  return advance(plane, jobs, () => ({ swept: true, batch }));
}
