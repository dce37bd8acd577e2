/** Whether the line in front of a waiting job moves: the last start of each size and lane in one pool. */
import { z } from 'zod';
import { LANES } from '../deployment/config';
import type { Resources } from '../spec/resources';

const startSchema = z.object({
  lane: z.enum(LANES),
  vcpus: z.number(),
  memoryMiB: z.number(),
  gpus: z.number(),
  nodes: z.number(),
  submittedAtMs: z.number(),
  startedAtMs: z.number(),
});
export type Start = z.infer<typeof startSchema>;

export const recentStartsSchema = z.object({
  format: z.literal(1),
  version: z.int(),
  starts: z.array(startSchema),
});

const MAX_SIZES = 30;
const DIMENSIONS = ['vcpus', 'memoryMiB', 'gpus', 'nodes'] as const;

/** Lone jobs overtake a group's, so one of their starts must not hide that the group's line moves too. */
const sameKind = (a: Start, b: Start): boolean =>
  a.lane === b.lane && DIMENSIONS.every((key) => a[key] === b[key]);

/** The starts to keep, or undefined where `seen` adds nothing. Within a second, one start is enough. */
export function withStarts(known: readonly Start[], seen: readonly Start[]): Start[] | undefined {
  const isNews = (start: Start): boolean =>
    !known.some((old) => sameKind(old, start) && old.startedAtMs > start.startedAtMs - 1000);
  if (!seen.some(isNews)) return undefined;
  const kept: Start[] = [];
  for (const start of [...known, ...seen].sort((a, b) => b.startedAtMs - a.startedAtMs)) {
    if (kept.length < MAX_SIZES && !kept.some((newer) => sameKind(newer, start))) kept.push(start);
  }
  return kept;
}

/** The last start of a job that was at least as large, or that stood ahead in the line. */
export function lastMovedAtMs(starts: readonly Start[], size: Resources, submittedAtMs: number): number {
  const counts = (start: Start): boolean =>
    start.submittedAtMs <= submittedAtMs || DIMENSIONS.every((key) => start[key] >= size[key]);
  return Math.max(0, ...starts.filter(counts).map((start) => start.startedAtMs));
}
