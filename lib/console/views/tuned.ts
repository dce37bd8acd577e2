import type { Job } from '../../client/core/types';
import { type ComparedJob, withTunedParams } from '../../display/comparison';
import { readMetrics } from './job-files';

/** By a job's id. They never change once it has succeeded. */
const known = new Map<string, ComparedJob['tunedParams']>();

/** With the parameters of its model, where a search chose them. */
export async function asDelivered(job: Job): Promise<ComparedJob> {
  if (job.status === 'succeeded' && !known.has(job.id))
    known.set(job.id, (await withTunedParams(job, async (id) => (await readMetrics(id)).text)).tunedParams);
  return { ...job, tunedParams: known.get(job.id) };
}
