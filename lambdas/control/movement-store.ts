/** Keeps each pool's last starts, which tell a long queue that moves from one that is stuck. */
import type { BatchJob } from '../../lib/core/batch';
import { type Attempt, driverOf, type Job, laneOf } from '../../lib/core/job';
import { lastMovedAtMs, movementSchema, type Start, withStarts } from '../../lib/core/movement';
import { poolOf } from '../../lib/core/placement';
import { groupBy } from './collections';
import type { Plane } from './ports';
import { readRecord } from './unreadable';

const MAX_TRIES = 4;

const keyOf = (plane: Plane, attempt: Attempt): string => `starts#${poolOf(attempt.resources, plane.config)}`;

const NO_STARTS = { format: 1 as const, version: 0, starts: [] };

const read = async (plane: Plane, key: string): Promise<{ version: number; starts: Start[] }> =>
  (await readRecord(plane, { schema: movementSchema, standIn: () => NO_STARTS }, key)) ?? NO_STARTS;

export async function queueMovedAtMs(plane: Plane, attempt: Attempt): Promise<number> {
  const { starts } = await read(plane, keyOf(plane, attempt));
  return lastMovedAtMs(starts, attempt.resources, driverOf(attempt)?.submittedAtMs ?? 0);
}

/** Records the starts that Batch's word shows and the jobs do not know of yet. */
export async function recordStarts(
  plane: Plane,
  jobs: readonly Job[],
  wordOn: (job: Job, runId: string) => BatchJob | null | undefined,
): Promise<void> {
  const seen: { key: string; start: Start }[] = [];
  for (const job of jobs) {
    for (const attempt of job.attempts) {
      for (const { id, state, submittedAtMs } of attempt.runs) {
        const startedAtMs = state === 'waiting' ? wordOn(job, id)?.startedAt : undefined;
        if (startedAtMs === undefined) continue;
        const { vcpus, memoryMiB, gpus, nodes } = attempt.resources;
        seen.push({
          key: keyOf(plane, attempt),
          start: { lane: laneOf(job), vcpus, memoryMiB, gpus, nodes, submittedAtMs, startedAtMs },
        });
      }
    }
  }
  for (const [key, entries] of groupBy(seen, (entry) => entry.key)) {
    // Whoever wins a race here has just recorded a start too, so giving up loses next to nothing.
    for (let tries = 0; tries < MAX_TRIES; tries++) {
      const known = await read(plane, key);
      const starts = withStarts(
        known.starts,
        entries.map((entry) => entry.start),
      );
      const body = { format: 1, version: known.version + 1, starts };
      if (!starts || (await plane.table.put({ key, body, schema: movementSchema }))) break;
    }
  }
}
