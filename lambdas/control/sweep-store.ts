/** What one sweep leaves for the next, and for `doctor`. */
import { z } from 'zod';
import type { Plane } from './ports';
import { readRecord } from './unreadable';

const KEY = 'sweep';

const censusSchema = z.object({
  /** When the last complete listing of the queue began. */
  doneAtMs: z.number(),
  /** A listing that ran out of time, to go on with. */
  partial: z.object({ beganAtMs: z.number(), cursor: z.string() }).optional(),
});
export type Census = z.infer<typeof censusSchema>;

export const sweepSchema = z.object({
  format: z.literal(1),
  version: z.int(),
  last: z
    .object({ endedAtMs: z.number(), checked: z.int(), failed: z.int(), complete: z.boolean() })
    .optional(),
  census: z.record(z.string(), censusSchema),
});
export type SweepRecord = z.infer<typeof sweepSchema>;

const NO_SWEEP: SweepRecord = { format: 1, version: 0, census: {} };

export async function loadSweep(plane: Plane): Promise<SweepRecord> {
  return (await readRecord(plane, { schema: sweepSchema, standIn: () => NO_SWEEP }, KEY)) ?? NO_SWEEP;
}

/** Of two sweeps that overlap, the first to end is kept. That only makes the next census list a little more. */
export async function saveSweep(plane: Plane, sweep: SweepRecord): Promise<void> {
  await plane.table.put({ key: KEY, body: { ...sweep, version: sweep.version + 1 }, schema: sweepSchema });
}
