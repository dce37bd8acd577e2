/** Ends a job when its model appears in S3. The event is only a hint: what counts is what S3 holds now. */
import { z } from 'zod';
import { ownerOfOutput } from '../../lib/core/bucket/layout';
import { advance } from '../../lib/app/jobs/advance';
import { groupBy } from '../../lib/app/collections';
import { loadJobs } from '../../lib/app/stores/job-store';
import type { Message, Ports } from '../../lib/app/ports';

export const objectCreatedSchema = z.object({ detail: z.object({ object: z.object({ key: z.string() }) }) });
export type ObjectCreated = z.infer<typeof objectCreatedSchema>;

/** Returns the messages to try again. */
export async function finalize(
  ports: Ports,
  messages: readonly Message<ObjectCreated>[],
): Promise<Message<ObjectCreated>[]> {
  const outputs = messages.flatMap((message) => {
    const owner = ownerOfOutput(message.body.detail.object.key);
    return owner ? [{ message, ...owner }] : [];
  });
  const byJob = groupBy(outputs, (output) => output.jobId);
  const jobs = await loadJobs(ports, [...byJob.keys()]);
  const { failed } = await advance(ports, [...jobs.values()], (job) => ({
    written: byJob.get(job.id)?.map((output) => output.attempt),
  }));
  return outputs.filter((output) => failed.has(output.jobId)).map((output) => output.message);
}
