/** Ends a job when its artifact appears in S3. */
import { groupBy } from '../../lib/core/group-by';
import { advance } from '../../lib/app/jobs/advance';
import type { Message, Ports } from '../../lib/app/ports';
import { loadJobs } from '../../lib/app/stores/job-store';
import { ownerOfOutput } from '../../lib/core/bucket/layout';
import type { ObjectCreated } from '../../lib/core/bucket/object-created';

/** Returns the messages to try again. */
export async function finalize(
  ports: Ports,
  messages: readonly Message<ObjectCreated>[],
): Promise<Message<ObjectCreated>[]> {
  const events = messages.flatMap((message) => {
    const owner = ownerOfOutput(message.body.detail.object.key);
    return owner ? [{ message, ...owner }] : [];
  });
  const byJob = groupBy(events, ({ jobId }) => jobId);
  const jobs = await loadJobs(ports, [...byJob.keys()]);
  const { failed } = await advance(ports, [...jobs.values()], (job) => ({
    written: byJob.get(job.id)?.map(({ attempt }) => attempt),
  }));
  return events.filter(({ jobId }) => failed.has(jobId)).map(({ message }) => message);
}
