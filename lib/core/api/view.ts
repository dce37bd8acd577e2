/** Stored records as callers see them. Nothing secret and nothing internal passes here. */
import { type GroupView, type JobView } from './schemas';
import { usageOf, viewUsage } from '../batch/cost';
import { priceOf } from '../batch/prices';
import type { Heartbeat } from '../bucket/documents';
import {
  type Counts,
  finished,
  type Group,
  memberId,
  type Standing,
  statusOf,
  unlaunchedOf,
} from '../records/group';
import type { Tally } from '../records/tally';
import type { Tags } from '../spec/fields';
import {
  type Attempt,
  currentAttempt,
  driverOf,
  driverState,
  isFinal,
  type Job,
  type JobError,
  type Parts,
} from '../records/job';
import { outputPrefix, s3Uri } from '../bucket/layout';
import { causeOf } from '../diagnosis/cause';
import { envHider, HIDDEN, hideLocationSecrets, hideUrlSecrets, redact } from '../diagnosis/redact';
import { artifactOf, envOf, kindOf, mapLocations, type Spec, withEnv } from '../spec/spec';

const MAX_AWAITED_SHOWN = 3;

export const isoTime = (ms: number): string => new Date(ms).toISOString();
const optionalTime = (ms?: number): string | undefined => (ms === undefined ? undefined : isoTime(ms));

/** Of a text that a job's driver had a part in. */
const shownFor = (job: Job | undefined, text: string): string =>
  redact(envHider(job && envOf(job.spec))(text));

const viewError = (error?: JobError, job?: Job): JobError | undefined =>
  error && { code: error.code, message: shownFor(job, error.message), remedy: redact(error.remedy) };

const redactTags = (tags?: Tags): Tags | undefined =>
  tags && Object.fromEntries(Object.entries(tags).map(([key, value]) => [key, hideUrlSecrets(value)]));

export function redactSpec(spec: Spec): Spec {
  const hiddenEnv = Object.fromEntries(Object.keys(envOf(spec)).map((name) => [name, HIDDEN]));
  const shown = withEnv(mapLocations(spec, hideLocationSecrets), hiddenEnv);
  const { key, kind, block } = kindOf(shown);
  const name = spec.name === undefined ? {} : { name: hideUrlSecrets(spec.name) };
  const tags = spec.tags && { tags: redactTags(spec.tags) };
  return { ...shown, ...name, ...tags, [key]: kind.redact?.(block) ?? block };
}

const hasBegun = ({ runs, intent, error }: Attempt): boolean => runs.length > 0 || !!intent || !!error;

function viewAttempt(job: Job, attempt: Attempt, bucket: string, nowMs: number): JobView['attempts'][number] {
  const run = driverOf(attempt);
  const { basis, usdPerHour } = priceOf(attempt);
  return {
    number: attempt.number,
    step: job.parts && (attempt.number > job.parts.plannedBy ? 'join' : 'plan'),
    batchJobId: run?.id,
    // An attempt that Batch rejected has no driver to wait for.
    driver: run ? driverState(run) : attempt.error ? 'exited' : 'pending',
    resources: attempt.resources,
    usdPerHour: basis === 'unknown' ? undefined : Number(usdPerHour.toFixed(6)),
    estimatedCostUsd: usageOf({ ...job, parts: undefined, attempts: [attempt] }, nowMs).estimatedCostUsd,
    startedAt: optionalTime(run?.startedAtMs),
    stoppedAt: optionalTime(run?.stoppedAtMs),
    exitCode: run?.exit?.exitCode,
    outputUri: s3Uri(bucket, outputPrefix(job.id, attempt.number)),
    error: viewError(attempt.error, job),
  };
}

const viewParts = (parts: Parts): JobView['parts'] => ({
  total: parts.total + parts.reused,
  succeeded: parts.succeeded + parts.reused,
  running: parts.running,
  reused: parts.reused,
  estimatedCostUsd: Number(parts.estimatedCostUsd.toFixed(6)),
  stopping: (parts.outcome && parts.endedAtMs === undefined) || undefined,
  startedAt: isoTime(parts.startedAtMs),
  endedAt: optionalTime(parts.endedAtMs),
});

function waitingReason(job: Job, nowMs: number): string | undefined {
  if (isFinal(job.status) || job.status === 'running') return undefined;
  if (job.awaiting) {
    const more = job.awaiting.length - MAX_AWAITED_SHOWN;
    return `Waiting for ${job.awaiting.slice(0, MAX_AWAITED_SHOWN).join(', ')}${more > 0 ? ` and ${more} more` : ''} to succeed`;
  }
  const attempt = currentAttempt(job);
  const blocked = driverOf(attempt)?.blocked;
  if (blocked) return redact(blocked.reason);
  const failure = job.attempts.at(-2)?.error;
  if (!failure || attempt.queuedAtMs <= nowMs) return undefined;
  return `Backing off after ${failure.code}, until ${isoTime(attempt.queuedAtMs)}`;
}

/** `nowMs` is for what is still running or waiting. Without it, the view is as of the last decision. */
export function viewJob(job: Job, bucket: string, nowMs = job.timeline.at(-1)?.atMs ?? 0): JobView {
  const { artifact } = job;
  const spec = redactSpec(job.spec);
  return {
    id: job.id,
    name: spec.name,
    tags: spec.tags,
    submittedBy: job.submittedBy,
    groupId: job.group?.id,
    partsGroupId: job.parts?.groupId,
    parts: job.parts && viewParts(job.parts),
    partOf: job.part?.of,
    place: job.part && redact(job.part.place),
    rerunOf: job.rerunOf,
    status: job.status,
    createdAt: isoTime(job.createdAtMs),
    endedAt: optionalTime(job.endedAtMs),
    waitingReason: waitingReason(job, nowMs),
    waitingFor: isFinal(job.status) ? undefined : job.awaiting,
    [artifactOf(job.spec)?.noun ?? 'model']: artifact && {
      uri: s3Uri(bucket, artifact.key),
      sha256: artifact.sha256,
      sizeBytes: artifact.sizeBytes,
    },
    metrics: job.metrics && Object.keys(job.metrics).length > 0 ? job.metrics : undefined,
    warnings: job.warnings.map(({ code, message }) => ({
      code: redact(code),
      message: shownFor(job, message),
    })),
    error: viewError(job.error, job),
    attempts: job.attempts
      .filter((attempt) => hasBegun(attempt) || !isFinal(job.status))
      .map((attempt) => viewAttempt(job, attempt, bucket, nowMs)),
    transport: job.attempts.findLast((attempt) => attempt.transport)?.transport,
    usage: usageOf(job, nowMs),
    timeline: job.timeline.map(({ atMs, text }) => ({ at: isoTime(atMs), text: redact(text) })),
    spec,
  };
}

export function viewProgress(heartbeat: Heartbeat, writtenAtMs: number): JobView['progress'] {
  const { progress, idleSeconds, cpuSeconds, memoryMiB } = heartbeat;
  const stage = progress && redact(progress.stage);
  return { ...progress, stage, idleSeconds, cpuSeconds, memoryMiB, reportedAt: isoTime(writtenAtMs) };
}

/** Of a job that has no container, since its parts run. */
export function viewProgressOfParts(parts: Parts, nowMs: number): JobView['progress'] {
  const { total, reused, succeeded, running, seconds, usage, outcome } = parts;
  // The time of those that have ended is a sweep behind their count, so it can only show that the plan was too hopeful.
  const secondsEach = Math.max(seconds / total, usage.runSeconds / Math.max(succeeded, 1));
  // Those that run are half done, on average.
  const secondsOfWork = (total - succeeded - running / 2) * secondsEach;
  return {
    stage: 'parts',
    iteration: succeeded + reused,
    iterations: total + reused,
    remainingSeconds: running > 0 && !outcome ? Math.round(secondsOfWork / running) : undefined,
    idleSeconds: 0,
    cpuSeconds: 0,
    memoryMiB: 0,
    reportedAt: isoTime(nowMs),
  };
}

export function viewGroup(group: Group, { counts, spentUsd }: Standing): GroupView {
  const badLines = group.badLines.map(({ line, message }) => ({ line, message: redact(message) }));
  return {
    id: group.id,
    name: group.name && hideUrlSecrets(group.name),
    tags: redactTags(group.tags),
    submittedBy: group.submittedBy,
    partsOf: group.partsOf?.jobId,
    rerunOf: group.rerunOf,
    status: statusOf(group, counts),
    createdAt: isoTime(group.createdAtMs),
    total: group.total,
    counts,
    unlaunched: unlaunchedOf(group),
    maxInFlight: group.maxInFlight,
    maxUsd: group.maxUsd,
    spentUsd: group.maxUsd === undefined ? undefined : spentUsd,
    reuseContainers: group.reuseContainers,
    error: viewError(group.error),
    badLines: badLines.length > 0 ? badLines : undefined,
  };
}

export interface Summary {
  readonly tally: Tally;
  /** Jobs that have ended, and that the tally does not include yet. */
  readonly uncounted: number;
}

function failuresOf(group: Group, { failures }: Tally): GroupView['failures'] {
  const counted = failures.map(({ code, cause, count, exampleJobId }) => ({
    code,
    cause,
    count,
    exampleJobId,
  }));
  const [error, unlaunched] = [viewError(group.error), unlaunchedOf(group)];
  if (error && unlaunched?.status === 'failed') {
    const same = counted.find(({ code, cause }) => code === error.code && cause === causeOf(error).text);
    const exampleJobId = memberId(group.id, group.total - 1);
    if (same) same.count += unlaunched.count;
    else counted.push({ code: error.code, cause: error.message, count: unlaunched.count, exampleJobId });
  }
  return counted.sort((a, b) => b.count - a.count);
}

function endOf(group: Group, counts: Counts, { tally, uncounted }: Summary): number | undefined {
  if (group.phase === 'rejected') return group.progressAtMs;
  if (statusOf(group, counts) === 'validating' || finished(counts) < group.total || uncounted > 0)
    return undefined;
  return Math.max(tally.endedAtMs, group.canceledAtMs ?? group.createdAtMs);
}

export const viewGroupWithSummary = (group: Group, standing: Standing, summary: Summary): GroupView => ({
  ...viewGroup(group, standing),
  endedAt: optionalTime(endOf(group, standing.counts, summary)),
  usage: viewUsage(summary.tally.usage),
  warnings: Object.fromEntries(summary.tally.warnings.map(({ code, count }) => [code, count])),
  failures: failuresOf(group, summary.tally),
  uncounted: summary.uncounted || undefined,
});
