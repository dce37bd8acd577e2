/** Keeps each pool's last starts, which tell a long queue that moves from one that is stuck. */
import { type Attempt, driverOf, type Job, laneOf, type Run } from '../../core/records/job';
import { lastMovedAtMs, recentStartsSchema, type Start, withStarts } from '../../core/records/recent-starts';
import { poolOf } from '../../core/batch/sizing';
import { groupBy } from '../collections';
import type { Ports } from '../ports';
import { readRecord } from './unreadable';

const MAX_TRIES = 4;

const keyOf = (ports: Ports, attempt: Attempt): string => `starts#${poolOf(attempt.resources, ports.config)}`;

const NO_STARTS = { format: 1 as const, version: 0, starts: [] };

const read = async (ports: Ports, key: string): Promise<{ version: number; starts: Start[] }> =>
  (await readRecord(ports, { schema: recentStartsSchema, standIn: () => NO_STARTS }, key)) ?? NO_STARTS;

export async function queueMovedAtMs(ports: Ports, attempt: Attempt): Promise<number> {
  const { starts } = await read(ports, keyOf(ports, attempt));
  return lastMovedAtMs(starts, attempt.resources, driverOf(attempt)?.submittedAtMs ?? 0);
}

/** Records the start of each run for which `startOf` gives a time. */
export async function recordStarts(
  ports: Ports,
  jobs: readonly Job[],
  startOf: (job: Job, run: Run) => number | undefined,
): Promise<void> {
  const seen: { key: string; start: Start }[] = [];
  for (const job of jobs) {
    for (const attempt of job.attempts) {
      for (const run of attempt.runs) {
        const [{ submittedAtMs }, startedAtMs] = [run, startOf(job, run)];
        if (startedAtMs === undefined) continue;
        const { vcpus, memoryMiB, gpus, nodes } = attempt.resources;
        seen.push({
          key: keyOf(ports, attempt),
          start: { lane: laneOf(job), vcpus, memoryMiB, gpus, nodes, submittedAtMs, startedAtMs },
        });
      }
    }
  }
  for (const [key, entries] of groupBy(seen, (entry) => entry.key)) {
    // Whoever wins a race here has just recorded a start too, so giving up loses next to nothing.
    for (let tries = 0; tries < MAX_TRIES; tries++) {
      const known = await read(ports, key);
      const starts = withStarts(
        known.starts,
        entries.map((entry) => entry.start),
      );
      const body = { format: 1, version: known.version + 1, starts };
      if (!starts || (await ports.table.put({ key, body, schema: recentStartsSchema }))) break;
    }
  }
}
