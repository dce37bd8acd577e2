/** Takes in what the runner left in S3: who holds each claim, the reports of stopped drivers, and the results. */
import {
  type Attempt,
  currentAttempt,
  driverOf,
  driverState,
  lostTheClaim,
  type Run,
  isLive,
  type Job,
} from '../records/job';
import { kindOf } from '../spec/spec';
import { addRun } from './absorb';
import type { Draft } from './draft';
import { reapedWarning } from './failures';

const mayHaveClaimed = (run: Run): boolean => run.startedAtMs !== undefined || run.state === 'lost';

/** With one run that goes well the claim is never read. Duplicates, or a run that ends badly, may mean another holder. */
function holderIsInDoubt(attempt: Attempt): boolean {
  if (attempt.claimedBy !== undefined || attempt.error || !attempt.runs.some(mayHaveClaimed)) return false;
  return (
    attempt.runs.length > 1 ||
    attempt.runs.some((run) => run.state === 'lost' || run.exit?.succeeded === false)
  );
}

/** How long the reaper's queue scans get to find a holder that no claim names. */
const HOLDER_PATIENCE_MS = 900_000;

/** A runner that lost the claim shows that there is a holder, even where the claim has been overwritten. */
function awaitsHolder(attempt: Attempt, nowMs: number): boolean {
  const driver = driverOf(attempt);
  if (!driver || !lostTheClaim(driver)) return false;
  attempt.holderSoughtAtMs ??= nowMs;
  return nowMs - attempt.holderSoughtAtMs < HOLDER_PATIENCE_MS;
}

export function identifyDrivers(draft: Draft): void {
  if (!draft.job.runner) return;
  for (const attempt of draft.job.attempts.filter(holderIsInDoubt)) {
    const claim = draft.find('claim', attempt);
    if (claim === null && attempt === currentAttempt(draft.job))
      draft.claimUnconfirmed ||= awaitsHolder(attempt, draft.nowMs);
    if (!claim) continue;
    if (claim === 'unconfirmed') {
      draft.claimUnconfirmed ||= attempt === currentAttempt(draft.job);
      continue;
    }
    attempt.claimedBy = claim.batchJobId;
    if (claim.batchJobId !== null) addRun(draft, attempt, claim.batchJobId, draft.nowMs);
  }
}

/** It has succeeded, but more of its outputs may come. Until they have, nobody who waits for it is told. */
export function isDelivering(job: Job): boolean {
  if (job.status !== 'succeeded' || !job.model) return false;
  const { kind, block } = kindOf(job.spec);
  const attempt = job.attempts[job.model.attempt - 1];
  const driver = attempt && driverOf(attempt);
  return !!kind.uploadsLast?.(block) && !!driver && isLive(driver);
}

/** As a job succeeds, and again once it has delivered: pins the versions of its outputs, and takes its metrics. */
export function takeResults(draft: Draft): void {
  const { job, before } = draft;
  const hasDelivered = isDelivering(before) && !isDelivering(job);
  if (job.status !== 'succeeded' || (before.status === 'succeeded' && !hasDelivered)) return;
  const attempt = job.attempts.find(({ number }) => number === job.model?.attempt) ?? currentAttempt(job);
  const results = draft.find('results', attempt);
  if (!results) return;
  const { outputs, scores } = results;
  attempt.outputs = outputs;
  if (scores && Object.keys(scores.metrics).length > 0) job.metrics = scores.metrics;
  for (const warning of scores?.warnings ?? []) draft.warn(warning);
}

export function takeReports(draft: Draft): void {
  const { job } = draft;
  for (const attempt of job.attempts) {
    const driver = driverOf(attempt);
    if (attempt.reported || driver?.state !== 'stopped' || driver.startedAtMs === undefined) continue;
    const report = job.runner ? draft.find('report', attempt) : null;
    if (report === undefined) continue;
    attempt.reported = true;
    attempt.transport = report?.transport;
    for (const warning of report?.warnings ?? []) draft.warn(warning);
    if (job.model?.attempt === attempt.number && driverState(driver) === 'reaped') {
      draft.warn(reapedWarning(job, report));
    }
  }
}
