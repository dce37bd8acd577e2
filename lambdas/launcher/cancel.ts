/** Carries out a group's cancel: first Batch is told, in bulk, and then each record is brought in line. */
import { type Group, memberId } from '../../lib/core/group';
import { isFinal } from '../../lib/core/job';
import { advance } from '../control/advance';
import { STOP_REASON } from '../control/effects';
import { loadJobs } from '../control/job-store';
import { pacedBatch } from '../control/paced-batch';
import type { Plane } from '../control/ports';
import { submissionsOf } from '../control/submission-store';
import { CHUNK_JOBS, countNeverLaunched } from '../control/unlaunched';

const SUBMISSIONS_PER_PAGE = 5000;
/** Below SendTaskSuccess's quota in every region. */
const CANCELS_PER_SECOND = 250;

/** An array is stopped by its parent. What this misses, the reaper stops: each canceled job stays due. */
export async function stopSome(plane: Plane, group: Group): Promise<Group> {
  const { batchJobIds, last } = await submissionsOf(plane, group.id, {
    before: group.stoppedUpTo,
    limit: SUBMISSIONS_PER_PAGE,
  });
  const refused = await pacedBatch(plane).terminate(batchJobIds, STOP_REASON);
  if (refused.length > 0)
    plane.telemetry.warn('Batch did not take some terminations', {
      groupId: group.id,
      count: refused.length,
    });
  return {
    ...group,
    stoppedUpTo: last,
    phase: batchJobIds.length < SUBMISSIONS_PER_PAGE ? 'canceling' : 'stopping',
  };
}

export async function cancelSome(plane: Plane, group: Group): Promise<Group> {
  const startMs = plane.clock.now();
  // The launcher that the cancel ended may have been one chunk further than it had stored.
  const end = Math.min(group.total, group.launched + CHUNK_JOBS);
  const position = Math.min(end, group.position + CANCELS_PER_SECOND);
  const ids = Array.from({ length: position - group.position }, (_, i) =>
    memberId(group.id, group.position + i),
  );
  const unfinished = [...(await loadJobs(plane, ids)).values()].filter((job) => !isFinal(job.status));
  const { jobs } = await advance(plane, unfinished, () => ({ cancel: 'group' }));
  if (jobs.size < unfinished.length) return group;
  if (position === end)
    return { ...group, position, neverLaunched: await countNeverLaunched(plane, group), phase: 'draining' };
  await plane.clock.sleep(startMs + (1000 * unfinished.length) / CANCELS_PER_SECOND - plane.clock.now());
  return { ...group, position };
}
