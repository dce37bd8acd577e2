/**
 * An adaptive limiter, as arithmetic on one small shared record. A permit is a moment at which one call may
 * be made. Permits are evenly spaced, because the service's own burst allowance may be tiny.
 */
import { z } from 'zod';

export const rateSchema = z.object({
  format: z.literal(1),
  version: z.int(),
  /** The first moment that has not been given out. */
  nextAtMs: z.number(),
  /** The last slowdown. The rate at any later time follows from it. */
  cut: z.object({ atMs: z.number(), toPerSecond: z.number(), inARow: z.int() }).optional(),
  /** When each kind of caller last booked. */
  bookedAtMs: z.record(z.string(), z.number()),
});
export type Rate = z.infer<typeof rateSchema>;

export const UNUSED_RATE: Rate = { format: 1, version: 0, nextAtMs: 0, bookedAtMs: {} };

const FLOOR_PER_SECOND = 0.5;
/** Near the limit, a throttle or two in a row are chance. More mean that the limit is far below. */
const CUTS = [0.93, 0.93, 0.8];
const DEEPEST_CUT = 0.6;
const IN_A_ROW_MS = 3000;

/** Climbs by 1% a second at first, near the last known limit, and ever faster while no throttle comes. */
export function perSecond(rate: Rate, ceiling: number, nowMs: number): number {
  if (!rate.cut) return ceiling;
  const seconds = Math.max(0, nowMs - rate.cut.atMs) / 1000;
  return Math.min(ceiling, rate.cut.toPerSecond * Math.exp(0.01 * seconds + 0.0002 * seconds ** 2));
}

export interface Demand {
  readonly caller: string;
  readonly count: number;
  readonly ceiling: number;
  /** How far ahead the caller may book. Who may book further ahead is served first. */
  readonly horizonMs: number;
  /** How much unused time may be made up at once. */
  readonly catchUpMs: number;
}

/** No caller books more than this at a time, so that the next one never waits long. */
const BLOCK_MS = 500;

export function book(rate: Rate, demand: Demand, nowMs: number): { rate: Rate; permitsAtMs: number[] } {
  const spacingMs = 1000 / perSecond(rate, demand.ceiling, nowMs);
  let atMs = Math.max(rate.nextAtMs, nowMs - demand.catchUpMs);
  const lastMs = Math.min(nowMs + demand.horizonMs, Math.max(atMs, nowMs) + BLOCK_MS);
  const permitsAtMs: number[] = [];
  for (; permitsAtMs.length < demand.count && atMs <= lastMs; atMs += spacingMs) permitsAtMs.push(atMs);
  const bookedAtMs = { ...rate.bookedAtMs, [demand.caller]: nowMs };
  return { rate: { ...rate, version: rate.version + 1, nextAtMs: atMs, bookedAtMs }, permitsAtMs };
}

/** Undefined where the throttled permit was booked before the last slowdown: that burst is paid for. */
export function slowDown(rate: Rate, ceiling: number, bookedAtMs: number, nowMs: number): Rate | undefined {
  if (rate.cut && bookedAtMs <= rate.cut.atMs) return undefined;
  const inARow = rate.cut && nowMs - rate.cut.atMs < IN_A_ROW_MS ? rate.cut.inARow + 1 : 0;
  const slower = perSecond(rate, ceiling, nowMs) * (CUTS[inARow] ?? DEEPEST_CUT);
  return {
    ...rate,
    version: rate.version + 1,
    nextAtMs: Math.max(rate.nextAtMs, nowMs),
    cut: { atMs: nowMs, toPerSecond: Math.max(FLOOR_PER_SECOND, slower), inARow },
  };
}
