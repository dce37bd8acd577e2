/** What `doctor` reports about the plane's own records. It changes nothing. */
import { hasEnded, splitBatchId } from '../core/batch/batch';
import { batchQueuesOf } from '../core/deployment/config';
import { currentAttempt, driverOf, isLive, type Job, URGENCIES } from '../core/records/job';
import { perSecond } from '../core/batch/rate';
import { isOurs } from '../core/batch/submission';
import { duePartitions } from './stores/job-store';
import { listJobs } from './stores/search';
import { readRate } from './batch/limiter';
import { BATCH_LIMIT, pacedBatch } from './batch/paced-batch';
import type { Ports } from './ports';
import { loadSubmissions } from './stores/submission-store';
import { loadSweep, type SweepRecord } from './stores/sweep-store';

const OVERDUE_MS = 180_000;
/** Anything younger may only be waiting for its event. */
const SETTLED_MS = 120_000;
const SAMPLE = 250;

export interface Health {
  readonly batchCallsPerSecond: number;
  readonly lastThrottleAtMs?: number;
  readonly lastSweep?: SweepRecord['last'];
  /** Whether the reaper has begun, and not finished, to index the records of an earlier release. */
  readonly isIndexing: boolean;
  /** Jobs that the reaper should have come to three sweeps ago. Counted up to a few thousand. */
  readonly overdue: number;
}

export async function readHealth(ports: Ports): Promise<Health> {
  const nowMs = ports.clock.now();
  const [rate, sweep, overdue] = await Promise.all([
    readRate(ports, BATCH_LIMIT),
    loadSweep(ports),
    Promise.all(
      URGENCIES.flatMap(duePartitions).map((one) => ports.table.due(one, nowMs - OVERDUE_MS, SAMPLE)),
    ),
  ]);
  return {
    batchCallsPerSecond: perSecond(rate, ports.config.batchCallsPerSecond, nowMs),
    lastThrottleAtMs: rate.cut?.atMs,
    lastSweep: sweep.last,
    isIndexing: sweep.backfill?.passes === 0,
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
  ports: Ports,
): Promise<{ checked: number; truncated: boolean; mismatches: Mismatch[] }> {
  const pages = await Promise.all(
    (['running', 'waiting'] as const).map((status) => listJobs(ports, { status, limit: SAMPLE })),
  );
  const jobs = pages.flatMap((page) => page.jobs);
  const [stale, unknown] = await Promise.all([staleRecords(ports, jobs), unknownBatchJobs(ports)]);
  return {
    checked: jobs.length,
    truncated: pages.some((page) => page.cursor),
    mismatches: [...stale, ...unknown],
  };
}

async function staleRecords(ports: Ports, jobs: readonly Job[]): Promise<Mismatch[]> {
  const settledMs = ports.clock.now() - SETTLED_MS;
  const drivers = jobs.flatMap((job) => {
    const run = driverOf(currentAttempt(job));
    return run && isLive(run) ? [{ job, run }] : [];
  });
  const batchJobs = await pacedBatch(ports).describe(drivers.map(({ run }) => run.id));
  return drivers.flatMap(({ job, run }) => {
    const batchJob = batchJobs.get(run.id);
    const changedAtMs = !batchJob
      ? run.submittedAtMs
      : hasEnded(batchJob)
        ? batchJob.stoppedAt
        : run.state === 'waiting'
          ? batchJob.startedAt
          : undefined;
    if (changedAtMs === undefined || changedAtMs > settledMs) return [];
    return [{ jobId: job.id, batchJobId: run.id, ours: job.status, batch: batchJob?.status ?? 'unknown' }];
  });
}

async function unknownBatchJobs(ports: Ports): Promise<Mismatch[]> {
  const batch = pacedBatch(ports);
  const settledMs = ports.clock.now() - SETTLED_MS;
  // An array's parent stays PENDING while its children run.
  const pages = await Promise.all(
    batchQueuesOf(ports.config).flatMap((queue) =>
      (['RUNNING', 'PENDING'] as const).map((status) => batch.list(queue, { status })),
    ),
  );
  const ours = pages
    .flatMap((page) => page.jobs)
    .filter((one) => isOurs(ports.config, one.jobName) && (one.createdAt ?? 0) < settledMs);
  const known = await loadSubmissions(
    ports,
    ours.map((one) => splitBatchId(one.jobId).rootId),
  );
  return ours
    .filter((one) => !known.has(splitBatchId(one.jobId).rootId))
    .map((one) => ({ batchJobId: one.jobId, ours: 'unknown', batch: one.status }));
}
