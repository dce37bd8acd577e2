/** The stored record of a group. Its jobs are lines of a file in S3, and become records as they are launched. */
import { z } from 'zod';
import { type JobStatus, jobErrorSchema } from './job';

export const MAX_GROUP_JOBS = 1_000_000;
export const MAX_SOURCE_BYTES = 1024 ** 3;

export const groupSchema = z.object({
  format: z.literal(1),
  id: z.string(),
  version: z.int(),
  name: z.string().optional(),
  createdAtMs: z.number(),
  maxInFlight: z.int().optional(),
  /** The caller's file, where the jobs came as one. */
  source: z.string().optional(),
  /** Our own copy of the jobs, which cannot change under the launcher. */
  fileKey: z.string(),
  /** What the launcher does next. It has nothing to do for a group that is `settled` or `rejected`. */
  phase: z.enum([
    'copying',
    'validating',
    'launching',
    'draining',
    'stopping',
    'canceling',
    'settled',
    'rejected',
  ]),
  canceledAtMs: z.number().optional(),
  /** Jobs in all; while validating, so far. */
  total: z.int(),
  launched: z.int(),
  /** How far the current phase has come: a byte of the file while reading it, a job's index while canceling. */
  position: z.int(),
  /** The last Batch job told to stop, while stopping. */
  stoppedUpTo: z.string().optional(),
  lines: z.int(),
  badLines: z.array(z.object({ line: z.int(), message: z.string() })),
  error: jobErrorSchema.optional(),
  /** Counts its executions. Only the current one may work. */
  execution: z.int(),
  progressAtMs: z.number(),
  dueAtMs: z.number().optional(),
});
export type Group = z.infer<typeof groupSchema>;

export type GroupStatus = 'validating' | 'running' | 'done' | 'rejected' | 'canceled';
export type Counts = Record<JobStatus, number>;

export const memberId = (groupId: string, index: number): string =>
  `${groupId}-${String(index).padStart(6, '0')}`;

export const finished = (counts: Counts): number => counts.succeeded + counts.failed + counts.canceled;

/**
 * Completes the stored counters, which leave out `queued`: a job is queued until it is anything else,
 * whether or not it has a record yet. In a canceled group such a job can never start.
 */
export function countsOf(group: Group, stored: Partial<Counts>): Counts {
  const counts = { queued: 0, waiting: 0, running: 0, succeeded: 0, failed: 0, canceled: 0, ...stored };
  if (group.phase === 'rejected') return counts;
  const rest = group.total - counts.waiting - counts.running - finished(counts);
  counts[group.canceledAtMs === undefined ? 'queued' : 'canceled'] += rest;
  return counts;
}

export function statusOf(group: Group, counts: Counts): GroupStatus {
  if (group.phase === 'rejected') return 'rejected';
  if (group.canceledAtMs !== undefined) return 'canceled';
  if (group.phase === 'copying' || group.phase === 'validating') return 'validating';
  return finished(counts) === group.total ? 'done' : 'running';
}
