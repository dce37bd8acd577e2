/** What one sweep leaves for the next, and for `doctor`. */
import { z } from 'zod';
import type { Ports } from '../ports';
import { readRecord } from './unreadable';

const KEY = 'sweep';

const queueScanSchema = z.object({
  /** When the last complete listing of the queue began. */
  doneAtMs: z.number(),
  /** A listing that ran out of time, to go on with. */
  partial: z.object({ beganAtMs: z.number(), cursor: z.string() }).optional(),
});
export type QueueScan = z.infer<typeof queueScanSchema>;

const backfillSchema = z.object({
  beganAtMs: z.number(),
  /** The passes that are done. */
  passes: z.int(),
  cursor: z.string().optional(),
});
export type Backfill = z.infer<typeof backfillSchema>;

export const sweepSchema = z.object({
  format: z.literal(1),
  version: z.int(),
  last: z
    .object({ endedAtMs: z.number(), checked: z.int(), failed: z.int(), complete: z.boolean() })
    .optional(),
  /** The last scan of each Batch queue. */
  census: z.record(z.string(), queueScanSchema),
  /** How far the records that are older than the index have been entered there. */
  backfill: backfillSchema.optional(),
});
export type SweepRecord = z.infer<typeof sweepSchema>;

const NO_SWEEP: SweepRecord = { format: 1, version: 0, census: {} };

export async function loadSweep(ports: Ports): Promise<SweepRecord> {
  return (await readRecord(ports, { schema: sweepSchema, standIn: () => NO_SWEEP }, KEY)) ?? NO_SWEEP;
}

/** Of two sweeps that overlap, the first to end is kept. That only makes the next scan list a little more. */
export async function saveSweep(ports: Ports, sweep: SweepRecord): Promise<void> {
  await ports.table.put({ key: KEY, body: { ...sweep, version: sweep.version + 1 }, schema: sweepSchema });
}
