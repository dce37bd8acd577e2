import type { Job } from '../../client/core/types';
import { OUTPUT_FILES } from '../../core/bucket/layout';
import { type ComparedJob, withTunedParams } from '../../display/comparison';
import { fetchFile } from '../api';
import { findFiles } from './job-files';

/** By a job's id. They never change once it has succeeded. */
const known = new Map<string, ComparedJob['tunedParams']>();

async function readMetrics(id: string): Promise<string | undefined> {
  const [file] = (await findFiles(id, [OUTPUT_FILES.metrics])).files;
  return file && (await fetchFile(file.url)).text();
}

/** With the parameters of its model, where a search chose them. */
export async function asDelivered(job: Job): Promise<ComparedJob> {
  if (job.status === 'succeeded' && !known.has(job.id))
    known.set(job.id, (await withTunedParams(job, readMetrics)).tunedParams);
  return { ...job, tunedParams: known.get(job.id) };
}
