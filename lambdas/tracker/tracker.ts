/** Brings Batch's state events to their jobs. */
import { z } from 'zod';
import { type BatchJob, batchJobSchema, hasEnded, progressOf, splitBatchId } from '../../lib/core/batch';
import type { Placement } from '../../lib/core/decision/observations';
import { isOurs } from '../../lib/core/submission';
import { stopOrphans } from '../control/adopt';
import { advance } from '../control/advance';
import { groupBy } from '../control/collections';
import { loadJobs } from '../control/job-store';
import { loadManifest } from '../control/manifests';
import type { Message, Plane } from '../control/ports';

export const stateChangeSchema = z.object({ detail: batchJobSchema });
export type StateChange = z.infer<typeof stateChangeSchema>;

/** An array's parent and a multi-node job's nodes have events too, but are not themselves a job's run. */
const isRun = ({ jobId, arrayProperties }: BatchJob): boolean =>
  !jobId.includes('#') && (jobId.includes(':') || arrayProperties?.size === undefined);

/** Returns the messages to try again. */
export async function track(
  plane: Plane,
  messages: readonly Message<StateChange>[],
): Promise<Message<StateChange>[]> {
  const ours = messages.filter(({ body }) => isOurs(plane.config, body.detail.jobName) && isRun(body.detail));
  const names = [...new Set(ours.map(({ body }) => body.detail.jobName))];
  const manifests = new Map(
    await Promise.all(names.map(async (name) => [name, await loadManifest(plane, name)] as const)),
  );

  const events = ours.flatMap((message) => {
    const word = message.body.detail;
    const member = manifests.get(word.jobName)?.members[splitBatchId(word.jobId).index];
    if (!member) return [];
    const atMs = word.createdAt ?? plane.clock.now();
    const placement: Placement = {
      attempt: member.attempt,
      name: word.jobName,
      batchJobId: word.jobId,
      atMs,
    };
    return [{ message, word, jobId: member.jobId, placement }];
  });
  // Events come in any order, so of several for one run the furthest is kept.
  events.sort((a, b) => progressOf(a.word) - progressOf(b.word));
  const batch = new Map(events.map(({ word }) => [word.jobId, word]));
  const byJob = groupBy(events, (event) => event.jobId);

  const jobs = await loadJobs(plane, [...byJob.keys()]);
  const { failed } = await advance(plane, [...jobs.values()], (job) => ({
    batch,
    placed: byJob.get(job.id)?.map((event) => event.placement),
  }));
  const orphans = events.filter(({ jobId, word }) => !jobs.has(jobId) && !hasEnded(word));
  if (orphans.length > 0)
    await stopOrphans(
      plane,
      orphans.map(({ word }) => word.jobId),
    );
  return events.filter((event) => failed.has(event.jobId)).map((event) => event.message);
}
