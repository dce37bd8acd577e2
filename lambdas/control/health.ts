/** What `doctor` reports about the plane's own records. It changes nothing. */
import { hasEnded, splitBatchId } from '../../lib/core/batch';
import { batchQueuesOf } from '../../lib/core/config';
import { currentAttempt, driverOf, isLive, type Job, URGENCIES } from '../../lib/core/job';
import { perSecond } from '../../lib/core/rate';
import { isOurs } from '../../lib/core/submission';
import { duePartitions, listJobs } from './job-store';
import { readRate } from './limiter';
import { BATCH_LIMIT, pacedBatch } from './paced-batch';
import type { Plane } from './ports';
import { loadSubmissions } from './submission-store';
import { loadSweep, type SweepRecord } from './sweep-store';

const OVERDUE_MS = 180_000;
/** Anything younger may only be waiting for its event. */
const SETTLED_MS = 120_000;
const SAMPLE = 250;

export interface Health {
  readonly batchCallsPerSecond: number;
  readonly lastThrottleAtMs?: number;
  readonly lastSweep?: SweepRecord['last'];
  /** Jobs that the reaper should have come to three sweeps ago. Counted up to a few thousand. */
  readonly overdue: number;
}

export async function readHealth(plane: Plane): Promise<Health> {
  const nowMs = plane.clock.now();
  const [rate, sweep, overdue] = await Promise.all([
    readRate(plane, BATCH_LIMIT),
    loadSweep(plane),
    Promise.all(
      URGENCIES.flatMap(duePartitions).map((one) => plane.table.due(one, nowMs - OVERDUE_MS, SAMPLE)),
    ),
  ]);
  return {
    batchCallsPerSecond: perSecond(rate, plane.config.batchCallsPerSecond, nowMs),
    lastThrottleAtMs: rate.cut?.atMs,
    lastSweep: sweep.last,
    overdue: overdue.flat().length,
  };
}

export interface Mismatch {
  readonly jobId?: string;
  readonly batchJobId: string;
  readonly ours: string;
  readonly batch: string;
}

/** Compares the newest unfinished jobs with Batch, and what runs in Batch with our records. */
export async function compareWithBatch(
  plane: Plane,
): Promise<{ checked: number; truncated: boolean; mismatches: Mismatch[] }> {
  const pages = await Promise.all(
    (['running', 'waiting'] as const).map((status) => listJobs(plane, { status, limit: SAMPLE })),
  );
  const jobs = pages.flatMap((page) => page.jobs);
  const [stale, unknown] = await Promise.all([staleRecords(plane, jobs), unknownBatchJobs(plane)]);
  return {
    checked: jobs.length,
    truncated: pages.some((page) => page.cursor),
    mismatches: [...stale, ...unknown],
  };
}

async function staleRecords(plane: Plane, jobs: readonly Job[]): Promise<Mismatch[]> {
  const settledMs = plane.clock.now() - SETTLED_MS;
  const drivers = jobs.flatMap((job) => {
    const run = driverOf(currentAttempt(job));
    return run && isLive(run) ? [{ job, run }] : [];
  });
  const words = await pacedBatch(plane).describe(drivers.map(({ run }) => run.id));
  return drivers.flatMap(({ job, run }) => {
    const word = words.get(run.id);
    const changedAtMs = !word
      ? run.submittedAtMs
      : hasEnded(word)
        ? word.stoppedAt
        : run.state === 'waiting'
          ? word.startedAt
          : undefined;
    if (changedAtMs === undefined || changedAtMs > settledMs) return [];
    return [{ jobId: job.id, batchJobId: run.id, ours: job.status, batch: word?.status ?? 'unknown' }];
  });
}

async function unknownBatchJobs(plane: Plane): Promise<Mismatch[]> {
  const batch = pacedBatch(plane);
  const settledMs = plane.clock.now() - SETTLED_MS;
  // An array's parent stays PENDING while its children run.
  const pages = await Promise.all(
    batchQueuesOf(plane.config).flatMap((queue) =>
      (['RUNNING', 'PENDING'] as const).map((status) => batch.list(queue, { status })),
    ),
  );
  const ours = pages
    .flatMap((page) => page.jobs)
    .filter((one) => isOurs(plane.config, one.jobName) && (one.createdAt ?? 0) < settledMs);
  const known = await loadSubmissions(
    plane,
    ours.map((one) => splitBatchId(one.jobId).rootId),
  );
  return ours
    .filter((one) => !known.has(splitBatchId(one.jobId).rootId))
    .map((one) => ({ batchJobId: one.jobId, ours: 'unknown', batch: one.status }));
}
