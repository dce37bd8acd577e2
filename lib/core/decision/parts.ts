/**
 * A job that is too large for one container. Its driver writes a plan instead of the artifact, and exits. The parts
 * run as a group while the job has no container, and once all have succeeded a further attempt joins their files.
 *
 * Whatever would end the job meanwhile stops its parts first, and ends it once none of them can be at work.
 */
import { estimatedCostOfParts, noUsage, usdText } from '../batch/cost';
import { type Counts, finished, type Group, isBeingStopped } from '../records/group';
import {
  type Attempt,
  currentAttempt,
  isLive,
  type Job,
  type JobError,
  OVER_BUDGET,
  type Parts,
} from '../records/job';
import { awaitedParts } from '../records/parts';
import { hasBudget, overBudget, OWN_BUDGET } from './budget';
import type { Draft } from './draft';
import { badPlan } from './failures';
import type { FoundParts, FoundPlan, SumOfParts } from './observations';
import { failAttempt, queueAttempt } from './retry';
import { hasOpenClaim } from './sharing';

/** Parts that are estimated at more than this start only under a `maxUsd`. */
export const MAX_UNBUDGETED_USD = 50;

/** For a driver that has exited with code 0 and left no artifact. False where it has left no plan either. */
export function takePlan(draft: Draft, attempt: Attempt): boolean {
  const { job } = draft;
  if (job.partsFolder === undefined || job.part || job.parts) return false;
  const found = draft.find('plan', attempt);
  if (!found) return found === undefined;
  if ('flaw' in found) {
    failAttempt(draft, badPlan(found.flaw));
    return true;
  }
  const { transferUsd, ...plan } = found;
  const estimatedCostUsd = estimatedCostOfParts(attempt, plan, draft.config) + transferUsd;
  job.error = tooDear(job, found, estimatedCostUsd) ?? overBudget(draft);
  if (job.error) {
    draft.end('failed', `Failed with ${OVER_BUDGET}, before its parts had started`);
    return true;
  }
  const progress = { startedAtMs: draft.nowMs, succeeded: 0, running: 0, usage: noUsage() };
  job.parts = { ...plan, ...progress, plannedBy: attempt.number, estimatedCostUsd };
  job.status = 'running';
  const reused = found.reused > 0 ? `, besides ${found.reused} that an earlier run has done` : '';
  draft.note(
    `Split into ${partsText(found.total)}${reused}: group ${found.groupId}, estimated at ${usdText(estimatedCostUsd)}`,
  );
  draft.effects.push({ kind: 'parts' });
  return true;
}

const partsText = (count: number): string => `${count} part${count === 1 ? '' : 's'}`;

/** Under a budget, parts start even if they may pass it, unless their reading would: that is paid too fast for a sweep to stop. */
function tooDear(job: Job, { total, transferUsd }: FoundPlan, usd: number): JobError | undefined {
  const { maxUsd = Infinity } = job.spec.limits;
  if (hasBudget(job) ? transferUsd <= maxUsd : usd <= MAX_UNBUDGETED_USD) return undefined;
  const reading = `, of which ${usdText(transferUsd)} is for reading imagery from another region`;
  const limit = hasBudget(job)
    ? `That is more than ${OWN_BUDGET}, ${usdText(maxUsd)}.`
    : `Without \`limits.maxUsd\`, parts start only up to ${usdText(MAX_UNBUDGETED_USD)}.`;
  return {
    code: OVER_BUDGET,
    message: `Its ${partsText(total)} would cost about ${usdText(usd)}${transferUsd > 0 ? reading : ''}. ${limit}`,
    remedy: `To go on, give it a budget, with some room: \`catherd rerun ${job.id} --max-usd ${Math.ceil(usd * 1.5)}\`. Or ask for less.`,
  };
}

/** In a group that is being stopped, the counts are ahead of the records. */
export const haveAllEnded = (group: Group, counts: Counts): boolean =>
  group.phase === 'rejected' || (finished(counts) >= group.total && !isBeingStopped(group));

/** Of a part that has ended. Batch can be slow to drop a job that waits, but without the claim that one does no work. */
export const mayBeAtWork = (job: Job): boolean =>
  job.attempts.some(
    (attempt) =>
      hasOpenClaim(job, attempt) || attempt.runs.some((run) => run.id === attempt.claimedBy && isLive(run)),
  );

/** Takes in how far the parts are, and what they have cost. That comes before the budget is checked. */
export function followParts(draft: Draft): void {
  const { job, seen } = draft;
  const { parts } = job;
  if (!parts || parts.settled) return;
  const attempt = currentAttempt(job);
  const found = draft.find('parts', attempt);
  if (found === null && !awaitedParts(job)) job.parts = { ...parts, settled: true };
  if (!found) return;
  const haveEnded = haveAllEnded(found.group, found.counts);
  // The sum reads the parts' records, which is too much for each part that ends.
  const sum = seen.swept || haveEnded ? draft.find('sumOfParts', attempt) : undefined;
  const next: Parts = {
    ...parts,
    succeeded: found.counts.succeeded,
    running: found.counts.running,
    usage: { ...(sum?.usage ?? parts.usage), estimatedCostUsd: (sum ?? found).spentUsd },
    settled: (haveEnded && sum?.isFinal) || undefined,
  };
  if (JSON.stringify(next) !== JSON.stringify(parts)) job.parts = next;
}

/** Has the parts started or stopped, and once they have ended, joins them or ends the job. */
export function awaitParts(draft: Draft): void {
  const { job } = draft;
  if (!awaitedParts(job)) return;
  const attempt = currentAttempt(job);
  const found = draft.known('parts', attempt);
  if (found) endIfIncomplete(draft, found);
  const parts = awaitedParts(job);
  const sum = draft.known('sumOfParts', attempt);
  if (parts && found && haveAllEnded(found.group, found.counts) && sum?.isIdle)
    conclude(draft, parts, found, sum);
  else if (!found || (parts?.outcome && found.group.canceledAtMs === undefined))
    draft.effects.push({ kind: 'parts' });
}

function endIfIncomplete(draft: Draft, { group, counts }: FoundParts): void {
  if (counts.failed > 0 || group.error) draft.end('failed', 'A part has failed');
  else if (counts.canceled > 0) draft.end('canceled', 'A part was canceled');
}

function conclude(draft: Draft, parts: Parts, { group }: FoundParts, { failedPart }: SumOfParts): void {
  const { job } = draft;
  const { outcome, total } = parts;
  job.parts = { ...parts, endedAtMs: draft.nowMs };
  if (!outcome) {
    queueAttempt(draft, currentAttempt(job).resources, 0);
    draft.note(`Its ${partsText(total)} succeeded; joining them`);
  } else if (outcome.status === 'canceled') draft.end('canceled', 'Canceled: its parts have stopped');
  else {
    job.error = outcome.error ?? errorOfParts(job, group, failedPart);
    draft.end('failed', `Failed with ${job.error.code}: its parts have stopped`);
  }
}

function errorOfParts({ id }: Job, group: Group, failed?: Job): JobError {
  const rerun = `\`catherd rerun ${id}\` repeats only the parts that are missing.`;
  if (!failed?.error) {
    const { code = 'RECORD_UNREADABLE', message = 'The record of one that failed is lost.' } =
      group.error ?? {};
    return { code, message: `Its parts (group ${group.id}) could not all run. ${message}`, remedy: rerun };
  }
  const { code, message, remedy } = failed.error;
  const place = failed.part?.place ? ` at ${failed.part.place}` : '';
  return {
    code,
    message: `Its part${place} failed (job ${failed.id}): ${message}`,
    remedy: `${remedy} \`catherd logs ${failed.id}\` shows that part's log, and ${rerun}`,
  };
}
