/** Writes what was observed into the record. Facts only move forward, so order and repetition do not matter. */
import { type BatchJob, containerOf, hasEnded } from '../batch';
import { type Attempt, currentAttempt, isFinal, isLive, type Run } from '../job';
import type { Draft } from './draft';
import type { Placement } from './observations';

/** Batch can leave out a job that it has only just accepted, so one empty answer proves nothing. */
export const LOST_AFTER_MS = 180_000;

export function absorb(draft: Draft): void {
  const { job, seen } = draft;
  if (job.unreadable && !isFinal(job.status)) {
    job.error = job.unreadable;
    draft.end('failed', `Failed with ${job.error.code}: what it was doing is unknown`);
  }
  absorbCallback(draft);
  if (seen.cancel && !isFinal(job.status)) {
    draft.end('canceled', seen.cancel === 'group' ? 'Canceled with its group' : 'Canceled on request');
  }
  absorbIntents(draft);
  for (const placement of seen.placed ?? []) absorbPlacement(draft, placement);
  for (const attempt of job.attempts) {
    for (const run of attempt.runs) {
      const word = seen.batch?.get(run.id);
      if (word === null) absorbSilence(draft, run);
      else if (word) absorbState(draft, run, word);
    }
  }
}

function absorbCallback({ job, seen }: Draft): void {
  const { callback, performed } = seen;
  if (performed?.announced) job.unannounced = undefined;
  const answered = performed?.answered;
  if (answered && answered.token === job.callback?.token) job.callback = undefined;
  if (
    callback &&
    callback.token !== job.callback?.token &&
    callback.enteredAt >= (job.callback?.enteredAt ?? '')
  ) {
    job.callback = { token: callback.token, enteredAt: callback.enteredAt };
  }
}

function absorbIntents(draft: Draft): void {
  const { job, seen } = draft;
  const current = currentAttempt(job);
  for (const attempt of job.attempts) {
    if (!attempt.intent || !seen.withdrawn?.names.includes(attempt.intent.name)) continue;
    attempt.intent = undefined;
    if (attempt === current) draft.rejection = seen.withdrawn.rejection;
  }
  if (seen.intend?.attempt === current.number && job.status === 'queued' && !current.intent) {
    current.intent = { name: seen.intend.name, atMs: draft.nowMs };
  }
}

function absorbPlacement(draft: Draft, placement: Placement): void {
  const attempt = draft.job.attempts[placement.attempt - 1];
  if (!attempt) return;
  if (attempt.intent?.name === placement.name) attempt.intent = undefined;
  addRun(draft, attempt, placement.batchJobId, placement.atMs);
}

export function addRun(draft: Draft, attempt: Attempt, id: string, submittedAtMs: number): void {
  if (attempt.runs.some((run) => run.id === id)) return;
  attempt.runs.push({ id, state: 'waiting', submittedAtMs });
  if (!draft.job.runner) attempt.claimedBy ??= id;
  const twin = attempt.runs.length > 1;
  draft.note(`Attempt ${attempt.number} ${twin ? 'has a twin' : 'is'} in Batch: ${id}`);
}

function absorbSilence(draft: Draft, run: Run): void {
  if (!isLive(run)) return;
  run.missingSinceMs ??= draft.nowMs;
  if (draft.nowMs - run.missingSinceMs < LOST_AFTER_MS) return;
  run.state = 'lost';
  draft.note(`Batch no longer knows ${run.id}`);
  // In case it is only hidden. For an id that is really unknown this does nothing.
  draft.effects.push({ kind: 'terminate', batchJobId: run.id });
}

function absorbState(draft: Draft, run: Run, word: BatchJob): void {
  if (run.state === 'stopped') return;
  // An event may be older than the silence. If it revives a lost run wrongly, the next empty answer ends that.
  if (draft.seen.swept) run.missingSinceMs = undefined;
  const container = containerOf(word);
  run.logStream ??= container.logStreamName;
  if (hasEnded(word)) {
    const { exitCode, reason, image } = container;
    const succeeded = word.status === 'SUCCEEDED';
    run.state = 'stopped';
    run.startedAtMs ??= word.startedAt;
    run.stoppedAtMs = word.stoppedAt ?? draft.nowMs;
    const terminated =
      ((word.isTerminated || word.isCancelled) && run.unwantedAtMs === undefined) || undefined;
    run.exit = succeeded
      ? { succeeded, exitCode }
      : { succeeded, exitCode, statusReason: word.statusReason, reason, image, terminated };
    draft.note(`Batch says ${word.status}${exitCode === undefined ? '' : ` with exit code ${exitCode}`}`);
  } else if (word.status === 'RUNNING') {
    if (run.state !== 'running') draft.note('Batch says RUNNING');
    run.state = 'running';
    run.startedAtMs ??= word.startedAt ?? draft.nowMs;
    run.blocked = undefined;
  } else if (run.startedAtMs === undefined) {
    absorbWait(draft, run, word);
  }
}

function absorbWait(draft: Draft, run: Run, word: BatchJob): void {
  run.state = 'waiting';
  if (word.status === 'STARTING') run.startingAtMs ??= draft.nowMs;
  const reason = word.status === 'STARTING' ? undefined : word.statusReason?.slice(0, 1000);
  if (reason === run.blocked?.reason) return;
  run.blocked = reason ? { reason, sinceMs: draft.nowMs } : undefined;
  if (reason) draft.note(`Batch is not starting it: ${reason}`);
}
