/** Stops a job that has passed its own `maxUsd`, or whose group has passed its. */
import { usageOf, usdText } from '../batch/cost';
import {
  currentAttempt,
  driverOf,
  isFinal,
  isLive,
  isRunning,
  type Job,
  type JobError,
  OVER_BUDGET,
  type Run,
} from '../records/job';
import { awaitedParts } from '../records/parts';
import type { Draft } from './draft';

export const OWN_BUDGET = 'its `limits.maxUsd`';

/** A job's own budget and its group's fail it with the same code. */
export const hasPassedOwnBudget = ({ error }: Pick<Job, 'error'>): boolean =>
  error?.code === OVER_BUDGET && error.message.includes(OWN_BUDGET);

function ownError(job: Job, spentUsd: number): JobError {
  const goOn = job.parts
    ? 'The parts that succeeded are kept. To do the rest'
    : `\`catherd results ${job.id}\` has what it left. To run it again from the start`;
  return {
    code: OVER_BUDGET,
    message: `The job has spent about ${usdText(spentUsd)}, and ${OWN_BUDGET} is ${usdText(job.spec.limits.maxUsd ?? 0)}.`,
    remedy: `${goOn}, with more: \`catherd rerun ${job.id} --max-usd USD\`.`,
  };
}

/** What the job fails with, where it has passed a budget. */
export function overBudget({ job, seen, nowMs }: Draft): JobError | undefined {
  const { maxUsd } = job.spec.limits;
  if (maxUsd === undefined) return seen.overBudget;
  const spentUsd = usageOf(job, nowMs).estimatedCostUsd;
  // Once the driver's end is known, the estimate can be a little below the one that it was stopped for.
  const wasStopped = currentAttempt(job).verdict === 'overBudget' && !seen.overBudget;
  return spentUsd > maxUsd || wasStopped ? ownError(job, spentUsd) : seen.overBudget;
}

/** An event may be old. Without Batch's answer from this very sweep, the driver may have ended long ago. */
const isConfirmed = ({ seen }: Draft, driver: Run): boolean => !!seen.swept && !!seen.batch?.get(driver.id);

export function enforceBudget(draft: Draft): void {
  const { job, seen } = draft;
  const error = overBudget(draft);
  if (!error) return;
  if (isFinal(job.status)) return stopLingering(draft, error);
  if (awaitedParts(job)) {
    job.error = error;
    return draft.end('failed', 'The budget is spent');
  }
  if (job.status === 'queued') {
    job.error = error;
    return draft.end('failed', `Failed with ${OVER_BUDGET}, before another attempt had started`);
  }
  // As with any limit, the driver is stopped first: an artifact that lands meanwhile counts, and the runner saves what there is.
  const attempt = currentAttempt(job);
  const driver = driverOf(attempt);
  if (!driver) return;
  // A group is stopped by its arrays, so Batch may have ended the driver before the job hears why.
  const wasStopped = seen.overBudget && driver.exit?.succeeded === false;
  if (wasStopped || (isLive(driver) && (seen.overBudget || isConfirmed(draft, driver))))
    attempt.verdict ??= 'overBudget';
}

/** A driver that outlives its job's success spends too, so its grace ends here. */
function stopLingering(draft: Draft, { code, message }: JobError): void {
  const { job } = draft;
  const attempt = job.attempts[(job.artifact?.attempt ?? 0) - 1];
  const driver = attempt && driverOf(attempt);
  if (driver?.state !== 'running' || driver.unwantedAtMs !== undefined || !isConfirmed(draft, driver)) return;
  driver.unwantedAtMs = draft.nowMs;
  draft.note(`Stopping ${driver.id}. The budget is spent`);
  draft.warn({ code, message: `${message} So its driver, which outlived the artifact, was stopped.` });
}

/** Whether it has a budget to keep, of its own or its group's. A part may have its job's. */
export const hasBudget = (job: Job): boolean =>
  job.spec.limits.maxUsd !== undefined || job.chargedMicroUsd !== undefined;

/** Notes what a job of a group with a budget has spent by now. Storing the job adds the change to the group's counters. */
export function charge({ job, seen, nowMs }: Draft): void {
  if (job.chargedMicroUsd === undefined) return;
  const microUsdAt = (atMs: number): number => Math.round(usageOf(job, atMs).estimatedCostUsd * 1e6);
  // Between sweeps the record may be behind, so a driver that seems to run is charged no further time.
  job.chargedMicroUsd =
    seen.swept || !isRunning(job) ? microUsdAt(nowMs) : Math.max(job.chargedMicroUsd, microUsdAt(0));
}
