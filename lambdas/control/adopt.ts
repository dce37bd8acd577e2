/** Ties Batch jobs to the jobs that they were submitted for, however we came to know of them. */
import { type BatchJob, childId, hasEnded } from '../../lib/core/batch';
import type { Manifest } from '../../lib/core/documents';
import type { Job } from '../../lib/core/job';
import { advance, type Advanced } from './advance';
import { STOP_REASON } from './effects';
import { canceledGroups } from './group-store';
import { loadJobs } from './job-store';
import { loadManifest } from './manifests';
import { pacedBatch } from './paced-batch';
import type { Plane } from './ports';
import { saveSubmission } from './submission-store';

/** By then Batch shows a new array, so that its first check is not wasted. */
const FIRST_WATCH_MS = 20_000;

export const runIdOf = (batchJobId: string, size: number, index: number): string =>
  size > 1 ? childId(batchJobId, index) : batchJobId;

/**
 * Tells the members, and only then records the submission: where there is no record, the reaper's census
 * comes here again.
 */
export async function adopt(
  plane: Plane,
  manifest: Manifest,
  placed: { batchJobId: string; atMs: number },
  jobs: readonly Job[],
): Promise<Advanced> {
  const { name, groupId, members } = manifest;
  const { batchJobId, atMs } = placed;
  const size = members.length;
  const placements = new Map(
    members.map(({ jobId, attempt }, i) => [
      jobId,
      [{ attempt, name, batchJobId: runIdOf(batchJobId, size, i), atMs }],
    ]),
  );
  const advanced = await advance(plane, jobs, (job) => ({ placed: placements.get(job.id) }));
  if (advanced.jobs.size === jobs.length) {
    const watch = size > 1 ? { dueAtMs: atMs + FIRST_WATCH_MS, firstWaiting: 0, moved: 0 } : undefined;
    await saveSubmission(plane, { format: 1, version: 1, batchJobId, name, groupId, size, atMs, watch });
  }
  // A cancel that listed the group's submissions a moment ago has missed this one.
  if ((await canceledGroups(plane, [groupId])).size > 0)
    await pacedBatch(plane).terminate([batchJobId], STOP_REASON);
  return advanced;
}

/** Adopts a Batch job that a listing showed, and stops what in it belongs to no job. Throws unless all is done. */
export async function adoptListed(plane: Plane, listed: BatchJob): Promise<void> {
  const batchJobId = listed.jobId;
  const manifest = await loadManifest(plane, listed.jobName);
  const ids = manifest?.members.map((member) => member.jobId) ?? [];
  const jobs = await loadJobs(plane, ids);

  const orphans =
    jobs.size === 0
      ? [batchJobId]
      : ids.flatMap((id, i) => (jobs.has(id) ? [] : [runIdOf(batchJobId, ids.length, i)]));
  if (orphans.length > 0 && !hasEnded(listed)) await stopOrphans(plane, orphans);
  if (!manifest || jobs.size === 0) return;

  const placed = { batchJobId, atMs: listed.createdAt ?? plane.clock.now() };
  const advanced = await adopt(plane, manifest, placed, [...jobs.values()]);
  if (advanced.jobs.size < jobs.size) throw new Error(`Not all members of ${batchJobId} could be told of it`);
}

export async function stopOrphans(plane: Plane, batchJobIds: readonly string[]): Promise<void> {
  plane.telemetry.warn('Stopping Batch jobs of ours that belong to no job', { batchJobIds });
  const refused = await pacedBatch(plane).terminate(
    batchJobIds,
    'Stopped by catherd: no job record belongs to it',
  );
  if (refused.length > 0) throw new Error(`Batch did not take the termination of ${refused.join(', ')}`);
}
