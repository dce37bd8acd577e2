/**
 * Reads an attempt's claim, which names the Batch job that does its work. A driver can overwrite that file, and
 * whatever it names is later terminated. So a name that the job's record lacks counts only once Batch confirms it.
 */
import { splitBatchId } from '../../core/batch/batch';
import { LOST_AFTER_MS } from '../../core/decision/absorb';
import type { Found } from '../../core/decision/observations';
import { claimSchema, MAX_DOCUMENT_BYTES } from '../../core/bucket/documents';
import { type Attempt, type Job } from '../../core/records/job';
import { claimKey } from '../../core/bucket/layout';
import { isOurs } from '../../core/batch/submission';
import { loadManifest } from '../stores/manifests';
import { pacedBatch } from '../batch/paced-batch';
import { type Ports, Rejected } from '../ports';
import { noteUnreadable, readDocument } from '../stores/unreadable';

/** An id of any other form could make Batch refuse a whole DescribeJobs call, and with it other jobs' checks. */
const BATCH_JOB_ID = /^[\w-]{1,64}(:(0|[1-9]\d{0,3}))?$/;

async function ownerOf(
  ports: Ports,
  id: string,
  job: Job,
  attempt: Attempt,
): Promise<'this' | 'other' | 'unknown'> {
  if (!BATCH_JOB_ID.test(id)) return 'other';
  try {
    const batchJob = (await pacedBatch(ports).describe([id])).get(id);
    if (!batchJob) return 'unknown';
    if (!isOurs(ports.config, batchJob.jobName)) return 'other';
    const { members = [] } = (await loadManifest(ports, batchJob.jobName)) ?? {};
    const member = members[splitBatchId(id).index];
    // Terminating an array's parent would stop all of its members.
    const isParent = members.length > 1 && !id.includes(':');
    return member?.jobId === job.id && member.attempt === attempt.number && !isParent ? 'this' : 'other';
  } catch (error) {
    if (error instanceof Rejected) return 'other';
    throw error;
  }
}

export async function findClaim(ports: Ports, job: Job, attempt: Attempt): Promise<Found['claim']> {
  const key = claimKey(job.id, attempt.number);
  const found = await readDocument(ports, key, claimSchema, MAX_DOCUMENT_BYTES);
  if (!found) return null;
  const { batchJobId } = found.value;
  // Only a cancel writes a tombstone.
  if (batchJobId === null) return job.status === 'canceled' ? found.value : null;
  if (attempt.runs.some((run) => run.id === batchJobId)) return found.value;

  const owner = await ownerOf(ports, batchJobId, job, attempt);
  if (owner === 'this') return found.value;
  if (owner === 'unknown' && ports.clock.now() - found.writtenAtMs < LOST_AFTER_MS) return 'unconfirmed';
  await noteUnreadable(ports, key, "it names a Batch job that is not this attempt's");
  return null;
}
