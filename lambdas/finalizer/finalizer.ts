/** Ends a job when its model appears in S3. The event is only a hint: what counts is what S3 holds now. */
import { z } from 'zod';
import { ownerOfOutput } from '../../lib/core/layout';
import { advance } from '../control/advance';
import { groupBy } from '../control/collections';
import { loadJobs } from '../control/job-store';
import type { Message, Plane } from '../control/ports';

export const objectCreatedSchema = z.object({ detail: z.object({ object: z.object({ key: z.string() }) }) });
export type ObjectCreated = z.infer<typeof objectCreatedSchema>;

/** Returns the messages to try again. */
export async function finalize(
  plane: Plane,
  messages: readonly Message<ObjectCreated>[],
): Promise<Message<ObjectCreated>[]> {
  const outputs = messages.flatMap((message) => {
    const owner = ownerOfOutput(message.body.detail.object.key);
    return owner ? [{ message, ...owner }] : [];
  });
  const byJob = groupBy(outputs, (output) => output.jobId);
  const jobs = await loadJobs(plane, [...byJob.keys()]);
  const { failed } = await advance(plane, [...jobs.values()], (job) => ({
    written: byJob.get(job.id)?.map((output) => output.attempt),
  }));
  return outputs.filter((output) => failed.has(output.jobId)).map((output) => output.message);
}
