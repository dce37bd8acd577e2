/** S3's announcements of what containers write. Each is only a hint: what counts is what S3 holds now. */
import { z } from 'zod';
import { ownerOfClaim, ownerOfOutput } from '../../core/bucket/layout';
import { groupBy } from '../collections';
import type { Message, Ports } from '../ports';
import { loadJobs } from '../stores/job-store';
import { advance } from './advance';

export const objectCreatedSchema = z.object({ detail: z.object({ object: z.object({ key: z.string() }) }) });
export type ObjectCreated = z.infer<typeof objectCreatedSchema>;

/** Returns the messages to try again. */
export async function followObjects(
  ports: Ports,
  messages: readonly Message<ObjectCreated>[],
): Promise<Message<ObjectCreated>[]> {
  const events = messages.flatMap((message) => {
    const { key } = message.body.detail.object;
    const output = ownerOfOutput(key);
    const jobId = output?.jobId ?? ownerOfClaim(key);
    return jobId ? [{ message, jobId, attempt: output?.attempt }] : [];
  });
  const byJob = groupBy(events, ({ jobId }) => jobId);
  const written = (id: string): number[] => byJob.get(id)?.flatMap(({ attempt }) => attempt ?? []) ?? [];
  const jobs = [...(await loadJobs(ports, [...byJob.keys()])).values()];
  const { failed } = await advance(
    ports,
    jobs.filter((job) => written(job.id).length > 0 || (job.attempts[0]?.shared && job.due)),
    (job) => ({
      written: written(job.id),
      signaled: byJob.get(job.id)?.some(({ attempt }) => attempt === undefined),
    }),
  );
  return events.filter(({ jobId }) => failed.has(jobId)).map(({ message }) => message);
}
