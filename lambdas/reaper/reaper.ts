/** One sweep: reconciles whatever is due, most urgent first, for as long as its time lasts. */
import { type Lane, LANES } from '../../lib/core/config';
import type { Urgency } from '../../lib/core/job';
import { REAPER_TIMEOUT_SECONDS } from '../../lib/core/wiring';
import { groupIdOf, GROUPS_DUE, loadGroup } from '../control/group-store';
import { handOver } from '../control/groups';
import { duePartitions, jobIdOf, loadJobs } from '../control/job-store';
import { readRate } from '../control/limiter';
import { BATCH_LIMIT } from '../control/paced-batch';
import type { DueEntry, Plane } from '../control/ports';
import { ARRAYS_DUE, batchJobIdOf } from '../control/submission-store';
import { type Census, loadSweep, saveSweep, type SweepRecord } from '../control/sweep-store';
import { watchArrays } from './arrays';
import { needsCensus, takeCensus } from './census';
import { reconcile } from './reconcile';

/** No new page is begun after this. The rest of the function's time is for the last one. */
const BUDGET_MS = (REAPER_TIMEOUT_SECONDS - 18) * 1000;
const LAST_CALL_MS = BUDGET_MS + 6000;

interface Source {
  readonly partitions: readonly string[];
  /** For each partition. The sources take turns, so this is also each one's share of a sweep that runs out. */
  readonly pageSize: number;
  /** Returns how many of them failed. */
  readonly check: (plane: Plane, keys: string[], deadlineMs: number) => Promise<number>;
}

const jobsDue = (urgency: Urgency, pageSize: number): Source => ({
  partitions: duePartitions(urgency),
  pageSize,
  check: checkJobs,
});

const SOURCES: readonly Source[] = [
  jobsDue('ending', 250),
  jobsDue('running', 375),
  { partitions: [GROUPS_DUE], pageSize: 25, check: restartLaunchers },
  {
    partitions: [ARRAYS_DUE],
    pageSize: 500,
    check: (plane, keys, deadlineMs) => watchArrays(plane, keys.map(batchJobIdOf), deadlineMs),
  },
  jobsDue('waiting', 100),
];

export interface Sweep {
  checked: number;
  failed: number;
  /** Whether it reached all that was due. */
  complete: boolean;
}

export async function sweep(plane: Plane): Promise<Sweep> {
  const startMs = plane.clock.now();
  const result: Sweep = { checked: 0, failed: 0, complete: true };
  // Side by side: each mostly waits for its permits, and neither may hold the other up.
  const [record] = await Promise.all([listQueues(plane, startMs, result), checkDue(plane, startMs, result)]);
  if (record) await saveSweep(plane, { ...record, last: { ...result, endedAtMs: plane.clock.now() } });
  return result;
}

/** Undefined where the last sweep's record cannot be read. */
async function listQueues(plane: Plane, startMs: number, result: Sweep): Promise<SweepRecord | undefined> {
  const failed = (error: unknown): undefined => {
    result.failed += 1;
    plane.telemetry.warn('Could not list a Batch queue', { error });
  };
  const [record, rate] =
    (await Promise.all([loadSweep(plane), readRate(plane, BATCH_LIMIT)]).catch(failed)) ?? [];
  if (!record || !rate) return undefined;
  const census: Record<string, Census> = {};
  const list = async (queue: string, lane: Lane): Promise<void> => {
    const last = record.census[queue];
    if (last && !needsCensus(last, rate.bookedAtMs[lane] ?? 0, startMs)) census[queue] = last;
    // After a failure the listing starts again: the cursor may be what Batch objects to.
    else
      census[queue] = (await takeCensus(plane, queue, last, startMs + BUDGET_MS).catch(failed)) ?? {
        doneAtMs: last?.doneAtMs ?? 0,
      };
  };
  const pools = Object.values(plane.config.pools);
  await Promise.all(pools.flatMap(({ queues }) => LANES.map((lane) => list(queues[lane], lane))));
  return { ...record, census };
}

async function checkDue(plane: Plane, startMs: number, result: Sweep): Promise<void> {
  let open = SOURCES.map((source) => ({
    source,
    cursors: new Map<string, DueEntry | undefined>(source.partitions.map((one) => [one, undefined])),
  }));
  while (open.length > 0) {
    for (const { source, cursors } of open) {
      if (plane.clock.now() - startMs >= BUDGET_MS) {
        result.complete = false;
        return;
      }
      try {
        const keys = await nextPage(plane, cursors, startMs, source.pageSize);
        result.checked += keys.length;
        if (keys.length > 0) result.failed += await source.check(plane, keys, startMs + LAST_CALL_MS);
      } catch (error) {
        result.failed += 1;
        plane.telemetry.warn('Could not check a page of what is due', {
          partitions: source.partitions,
          error,
        });
      }
    }
    open = open.filter(({ cursors }) => cursors.size > 0);
  }
}

/** Reads on in each partition. One that has no more, or cannot be read, is dropped from `cursors`. */
async function nextPage(
  plane: Plane,
  cursors: Map<string, DueEntry | undefined>,
  untilMs: number,
  pageSize: number,
): Promise<string[]> {
  const pages = [...cursors].map(async ([partition, after]) => {
    cursors.delete(partition);
    const entries = await plane.table.due(partition, untilMs, pageSize, after);
    if (entries.length === pageSize) cursors.set(partition, entries.at(-1));
    return entries.map((entry) => entry.key);
  });
  return [...new Set((await Promise.all(pages)).flat())];
}

async function checkJobs(plane: Plane, keys: string[], deadlineMs: number): Promise<number> {
  const jobs = [...(await loadJobs(plane, keys.map(jobIdOf))).values()];
  // The index lags, and an earlier page may have dealt with a job already.
  const due = jobs.filter((job) => job.due && job.due.atMs <= plane.clock.now());
  return (await reconcile(plane, due, deadlineMs)).failed.size;
}

async function restartLaunchers(plane: Plane, keys: string[]): Promise<number> {
  const restart = async (key: string): Promise<void> => {
    const group = await loadGroup(plane, groupIdOf(key));
    if (group?.dueAtMs !== undefined && group.dueAtMs <= plane.clock.now()) await handOver(plane, group);
  };
  await Promise.all(keys.map(restart));
  return 0;
}
