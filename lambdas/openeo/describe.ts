/** Our jobs, in openEO's words. */
import type { JobView } from '../../lib/core/api/schemas';
import { usageOf } from '../../lib/core/batch/cost';
import type { Job, JobStatus } from '../../lib/core/records/job';
import { isoTime } from '../../lib/core/api/view';
import type { OpenEoJob } from './records';

const STATUS: Record<JobStatus, string> = {
  queued: 'queued',
  waiting: 'queued',
  running: 'running',
  succeeded: 'finished',
  failed: 'error',
  canceled: 'canceled',
};

/** Whole seconds: older clients parse nothing finer. */
export const openEoTime = (ms: number): string => isoTime(ms).replace(/\.\d+Z$/, 'Z');

/** In openEO, a job that is canceled before any work is as if it had never been started. */
export function statusOf(job?: Job): string {
  const hasWorked = job?.attempts.some(({ runs }) =>
    runs.some((run) => run.startedAtMs !== undefined && run.startedAtMs <= (job.endedAtMs ?? 0)),
  );
  return !job || (job.status === 'canceled' && !hasWorked) ? 'created' : STATUS[job.status];
}

export const summarize = (record: OpenEoJob, job?: Job) => ({
  id: record.id,
  title: record.title,
  description: record.description,
  status: statusOf(job),
  created: openEoTime(record.createdAtMs),
  updated: openEoTime(job?.timeline.at(-1)?.atMs ?? record.createdAtMs),
});

function percentDone(job?: Job, progress?: JobView['progress']): number | undefined {
  if (job?.status === 'succeeded') return 100;
  const { iteration, iterations } = progress ?? {};
  if (iteration === undefined || !iterations) return undefined;
  return Math.max(0, Math.min(100, Math.floor((100 * iteration) / iterations)));
}

export function describe(
  record: OpenEoJob,
  job: Job | undefined,
  progress: JobView['progress'],
  nowMs: number,
): object {
  const usage = job && usageOf(job, nowMs);
  return {
    ...summarize(record, job),
    process: record.process,
    log_level: record.logLevel ?? 'info',
    progress: percentDone(job, progress),
    usage: usage && {
      cpu: { value: usage.vcpuSeconds, unit: 'cpu-seconds' },
      memory: { value: Math.round(usage.memoryGiBSeconds * 1024), unit: 'mb-seconds' },
      duration: { value: usage.runSeconds, unit: 'seconds' },
    },
    'catherd:job_id': job?.id,
  };
}
