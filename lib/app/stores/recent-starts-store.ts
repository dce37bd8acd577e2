/** Keeps each pool's last starts, which tell a long queue that moves from one that is stuck. */
import type { z } from 'zod';
import { type Attempt, driverOf, type Job, laneOf, type Run } from '../../core/records/job';
import { lastMovedAtMs, recentStartsSchema, type Start, withStarts } from '../../core/records/recent-starts';
import { poolOf } from '../../core/batch/sizing';
import { groupBy } from '../../core/group-by';
import type { Ports } from '../ports';
import { readSmall, type SmallRecord, updateSmall } from './small-records';

const keyOf = (ports: Ports, attempt: Attempt): string => `starts#${poolOf(attempt.resources, ports.config)}`;

const startsAt = (key: string): SmallRecord<z.infer<typeof recentStartsSchema>> => ({
  key,
  schema: recentStartsSchema,
  blank: { format: 1, version: 0, starts: [] },
});

export async function queueMovedAtMs(ports: Ports, attempt: Attempt): Promise<number> {
  const { starts } = await readSmall(ports, startsAt(keyOf(ports, attempt)));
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
    const news = entries.map((entry) => entry.start);
    await updateSmall(ports, startsAt(key), (known) => {
      const starts = withStarts(known.starts, news);
      return starts && { ...known, starts };
    });
  }
}
