/** Brings Batch's state events to their jobs. */
import { z } from 'zod';
import {
  type BatchJob,
  batchJobSchema,
  hasEnded,
  progressOf,
  splitBatchId,
} from '../../lib/core/batch/batch';
import type { SubmittedRun } from '../../lib/core/decision/observations';
import { isOurs } from '../../lib/core/batch/submission';
import { stopOrphans } from '../../lib/app/batch/adopt';
import { advance } from '../../lib/app/jobs/advance';
import { groupBy } from '../../lib/core/group-by';
import { loadJobs } from '../../lib/app/stores/job-store';
import { loadManifest } from '../../lib/app/stores/manifests';
import type { Message, Ports } from '../../lib/app/ports';

export const stateChangeSchema = z.object({ detail: batchJobSchema });
export type StateChange = z.infer<typeof stateChangeSchema>;

/** An array's parent and a multi-node job's nodes have events too, but are not themselves a job's run. */
const isRun = ({ jobId, arrayProperties }: BatchJob): boolean =>
  !jobId.includes('#') && (jobId.includes(':') || arrayProperties?.size === undefined);

/** Returns the messages to try again. */
export async function track(
  ports: Ports,
  messages: readonly Message<StateChange>[],
): Promise<Message<StateChange>[]> {
  const ours = messages.filter(({ body }) => isOurs(ports.config, body.detail.jobName) && isRun(body.detail));
  const names = [...new Set(ours.map(({ body }) => body.detail.jobName))];
  const manifests = new Map(
    await Promise.all(names.map(async (name) => [name, await loadManifest(ports, name)] as const)),
  );

  const events = ours.flatMap((message) => {
    const batchJob = message.body.detail;
    const member = manifests.get(batchJob.jobName)?.members[splitBatchId(batchJob.jobId).index];
    if (!member) return [];
    const atMs = batchJob.createdAt ?? ports.clock.now();
    const submitted: SubmittedRun = {
      attempt: member.attempt,
      name: batchJob.jobName,
      batchJobId: batchJob.jobId,
      atMs,
    };
    return [{ message, batchJob, jobId: member.jobId, submitted }];
  });
  // Events come in any order, so of several for one run the furthest is kept.
  events.sort((a, b) => progressOf(a.batchJob) - progressOf(b.batchJob));
  const batch = new Map(events.map(({ batchJob }) => [batchJob.jobId, batchJob]));
  const byJob = groupBy(events, (event) => event.jobId);

  const jobs = await loadJobs(ports, [...byJob.keys()]);
  const { failed } = await advance(ports, [...jobs.values()], (job) => ({
    batch,
    submitted: byJob.get(job.id)?.map((event) => event.submitted),
  }));
  const orphans = events.filter(({ jobId, batchJob }) => !jobs.has(jobId) && !hasEnded(batchJob));
  if (orphans.length > 0)
    await stopOrphans(
      ports,
      orphans.map(({ batchJob }) => batchJob.jobId),
    );
  return events.filter((event) => failed.has(event.jobId)).map((event) => event.message);
}
