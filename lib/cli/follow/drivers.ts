import type { Job } from '../../client';
import { poll } from '../../client/core/polling';
import type { Cli } from '../context';
import { duration } from '../../display/format';
import { clockOf, hasLiveDriver } from '../../display/job';

/** After the grace: two sweeps of a minute, Batch's 30 s from SIGTERM to SIGKILL, and room for its report. */
const REAPING_SECONDS = 300;
/** A driver that ends by itself has done so by then, and is not worth a word. */
const REMARK_AFTER_MS = 3000;

/** Waits, for a bounded time, until a final job's drivers have stopped. Ctrl-C ends only the waiting. */
export async function awaitDrivers(cli: Cli, final: Job, onUpdate?: (job: Job) => void): Promise<Job> {
  const { client } = await cli.connect();
  const signal = cli.host.interrupted;
  const graceSeconds = final.spec.limits?.exitGraceSeconds ?? 0;
  const startedAtMs = Date.now();
  let job = final;

  const show = (latest: Job): void => {
    job = latest;
    onUpdate?.(job);
    if (!hasLiveDriver(job) || Date.now() - startedAtMs < REMARK_AFTER_MS) return;
    const text = `waiting for the driver to stop (its grace is ${duration(graceSeconds)})`;
    cli.screen.progress({ stage: 'reaping', text }, clockOf(job));
  };
  const until = (latest: Job): boolean =>
    !hasLiveDriver(latest) || Date.now() - startedAtMs > (graceSeconds + REAPING_SECONDS) * 1000;

  try {
    if (hasLiveDriver(job)) await poll(() => client.getJob(job.id), { until, onUpdate: show, signal });
  } catch (error) {
    if (!signal.aborted) throw error;
  }
  return job;
}
