/** Ties Batch jobs to the jobs that they were submitted for, however we came to know of them. */
import { type BatchJob, childId, hasEnded } from '../../core/batch/batch';
import type { Manifest } from '../../core/bucket/documents';
import { offerKey } from '../../core/bucket/layout';
import type { Job } from '../../core/records/job';
import { advance, type Advanced } from '../jobs/advance';
import { STOP_REASON } from '../jobs/effects';
import { canceledGroups } from '../stores/group-store';
import { loadJobs } from '../stores/job-store';
import { loadManifest } from '../stores/manifests';
import { pacedBatch } from './paced-batch';
import type { Ports } from '../ports';
import { saveSubmission } from '../stores/submission-store';

/** By then Batch shows a new array, so that its first check is not wasted. */
const FIRST_WATCH_MS = 20_000;

export const runIdOf = (batchJobId: string, size: number, index: number): string =>
  size > 1 ? childId(batchJobId, index) : batchJobId;

/**
 * Tells the members, and only then records the submission: where there is no record, the reaper's queue scan
 * comes here again.
 */
export async function adopt(
  ports: Ports,
  manifest: Manifest,
  submitted: { batchJobId: string; atMs: number },
  jobs: readonly Job[],
): Promise<Advanced> {
  const { name, groupId, board, members } = manifest;
  const { batchJobId, atMs } = submitted;
  const size = members.length;
  const runs = new Map(
    members.map(({ jobId, attempt }, i) => [
      jobId,
      [{ attempt, name, batchJobId: runIdOf(batchJobId, size, i), atMs }],
    ]),
  );
  const advanced = await advance(ports, jobs, (job) => ({ submitted: runs.get(job.id) }));
  if (advanced.jobs.size === jobs.length) {
    // Only now, so that no container takes a job whose record does not know that it is in Batch.
    if (board) await ports.blobs.write(offerKey(board, name, atMs), '');
    const watch = size > 1 ? { dueAtMs: atMs + FIRST_WATCH_MS, firstWaiting: 0, moved: 0, board } : undefined;
    await saveSubmission(ports, { format: 1, version: 1, batchJobId, name, groupId, size, atMs, watch });
  }
  // A cancel that listed the group's submissions a moment ago has missed this one.
  if ((await canceledGroups(ports, [groupId])).size > 0)
    await pacedBatch(ports).terminate([batchJobId], STOP_REASON);
  return advanced;
}

/** Adopts a Batch job that a listing showed, and stops what in it belongs to no job. Throws unless all is done. */
export async function adoptListed(ports: Ports, listed: BatchJob): Promise<void> {
  const batchJobId = listed.jobId;
  const manifest = await loadManifest(ports, listed.jobName);
  const ids = manifest?.members.map((member) => member.jobId) ?? [];
  const jobs = await loadJobs(ports, ids);

  const orphans =
    jobs.size === 0
      ? [batchJobId]
      : ids.flatMap((id, i) => (jobs.has(id) ? [] : [runIdOf(batchJobId, ids.length, i)]));
  if (orphans.length > 0 && !hasEnded(listed)) await stopOrphans(ports, orphans);
  if (!manifest || jobs.size === 0) return;

  const submitted = { batchJobId, atMs: listed.createdAt ?? ports.clock.now() };
  const advanced = await adopt(ports, manifest, submitted, [...jobs.values()]);
  if (advanced.jobs.size < jobs.size) throw new Error(`Not all members of ${batchJobId} could be told of it`);
}

export async function stopOrphans(ports: Ports, batchJobIds: readonly string[]): Promise<void> {
  ports.telemetry.warn('Stopping Batch jobs of ours that belong to no job', { batchJobIds });
  const refused = await pacedBatch(ports).terminate(
    batchJobIds,
    'Stopped by catherd: no job record belongs to it',
  );
  if (refused.length > 0) throw new Error(`Batch did not take the termination of ${refused.join(', ')}`);
}
