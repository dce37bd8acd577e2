/** A job, for people. */
import type { Job, JobAttempt, JobError, LogLine, Resources, SavedResults } from '../client/core/types';
import { usdText } from '../core/batch/cost';
import { ARTIFACT_NOUNS, type ArtifactNoun, ofAllKinds } from '../core/kinds';
import { kindOf } from '../core/spec/spec';
import {
  count,
  duration,
  indent,
  metricText,
  moment,
  oneLine,
  plural,
  type Progress,
  score,
  size,
  stopwatch,
  table,
} from './format';

const PERCENT_STAGES = ofAllKinds((kind) => kind.summary?.percentStages);

export const titleOf = ({ id, name }: { id: string; name?: string }): string =>
  name ? `${id} (${oneLine(name)})` : id;

export const hasStarted = ({ attempts }: Job): boolean => attempts.some(({ startedAt }) => startedAt);
export const hasLiveDriver = ({ attempts }: Job): boolean =>
  attempts.some(({ driver }) => driver === 'pending' || driver === 'running');
export const nodesOf = (job: Job): number => job.attempts[0]?.resources.nodes ?? 1;

export const secondsBetween = (from: string, to?: string): number =>
  ((to === undefined ? Date.now() : Date.parse(to)) - Date.parse(from)) / 1000;

/** A job's life so far, split into the time that its attempts or its parts ran, and the rest. A driver that lingers adds nothing. */
export function timesOf({ createdAt, endedAt, attempts, parts }: Job): {
  ranSeconds: number;
  waitedSeconds: number;
} {
  const spans = [...attempts, { startedAt: parts?.startedAt, stoppedAt: parts?.endedAt }];
  const ranSeconds = spans.reduce((sum, { startedAt, stoppedAt }) => {
    if (!startedAt) return sum;
    return (
      sum + Math.max(0, Math.min(secondsBetween(startedAt, stoppedAt), secondsBetween(startedAt, endedAt)))
    );
  }, 0);
  return { ranSeconds, waitedSeconds: secondsBetween(createdAt, endedAt) - ranSeconds };
}

/** The margin of a line about a job's course: the time since it was accepted. */
export const clockOf = (job: Job, at?: string): string =>
  `${stopwatch(secondsBetween(job.createdAt, at)).padStart(5)}  `;

/** Indented, aligned pairs, without those that have no value. */
export const facts = (pairs: readonly (readonly [string, string | undefined])[]): string[] =>
  table(pairs.flatMap(([label, value]) => (value === undefined ? [] : [['', label, value]])));

export function hardware({ vcpus, memoryMiB, gpus, nodes, spot }: Resources): string {
  const parts = [
    plural(vcpus, 'vCPU'),
    size(memoryMiB * 2 ** 20),
    gpus > 0 && plural(gpus, 'GPU'),
    spot && 'Spot',
  ];
  return (nodes > 1 ? `${nodes} nodes of ` : '') + parts.filter(Boolean).join(', ');
}

export const errorLines = ({ code, message, remedy }: JobError): string[] => [
  oneLine(code),
  indent(message),
  indent(`What to do: ${remedy}`),
];

export const logText = (line: LogLine, nodes: number): string =>
  nodes > 1 ? `[node ${line.node}] ${line.text}` : line.text;

/** Whether its parts are at work, and not its own driver. */
export const awaitsParts = ({ parts }: Job): boolean => !!parts && !parts.endedAt;

export function partsText({ parts }: Job): string | undefined {
  if (!parts) return undefined;
  const { total, succeeded, running, reused, stopping } = parts;
  const details = [
    `${count(succeeded)} of ${count(total)} done`,
    reused > 0 && `${count(reused)} by an earlier run`,
    stopping ? 'stopping the rest' : running > 0 && `${count(running)} running`,
  ];
  return details.filter(Boolean).join(', ');
}

function progressOfParts(job: Job, { succeeded, total, stopping }: NonNullable<Job['parts']>): Progress {
  const seconds = job.progress?.remainingSeconds;
  const left = seconds === undefined ? '' : `, about ${duration(seconds)} left`;
  return {
    stage: stopping ? 'stopping' : 'parts',
    text: `parts: ${partsText(job)}${left}`,
    share: succeeded / total,
  };
}

export function progressOf(job: Job): Progress {
  const { status, progress, waitingReason } = job;
  if (job.parts && awaitsParts(job)) return progressOfParts(job, job.parts);
  if (status !== 'running' || !progress?.stage) {
    const text = waitingReason ? `${status}: ${waitingReason}` : status;
    return { stage: text, text };
  }
  const { stage, iteration, iterations, loss, remainingSeconds, trial, trials, best } = progress;
  const details = [
    trial !== undefined && `trial ${count(trial)}${trials ? ` of ${count(trials)}` : ''}`,
    best !== undefined && `best so far ${score(best)}`,
    iteration !== undefined &&
      (PERCENT_STAGES.includes(stage)
        ? `${Math.floor((100 * iteration) / (iterations || 1))}%`
        : `iteration ${count(iteration)}${iterations ? ` of ${count(iterations)}` : ''}`),
    loss !== undefined && `loss ${score(loss)}`,
    remainingSeconds !== undefined && `${duration(remainingSeconds)} left`,
  ].filter(Boolean);
  const text = details.length > 0 ? `${stage}: ${details.join(', ')}` : stage;
  const [done, all] = trial === undefined ? [iteration, iterations] : [trial - 1, trials];
  return { stage, text, share: done !== undefined && all ? done / all : undefined };
}

/** Each metric, with its margin where it has one. */
export function scoreFacts({ spec, metrics = {} }: Job): [string, string][] {
  const { summary } = kindOf(spec).kind;
  const margins = new Map(Object.entries(summary?.margins ?? {}));
  return Object.entries(metrics)
    .filter(([name]) => ![...margins.values()].includes(name))
    .map(([name, value]) => {
      if (summary?.counts?.includes(name)) return [name, count(value)];
      const margin = metrics[margins.get(name) ?? ''];
      return [name, margin === undefined ? metricText(name, value) : `${score(value)} ± ${score(margin)}`];
    });
}

function headline(job: Job): string {
  const took = duration(secondsBetween(job.createdAt, job.endedAt));
  const state = {
    queued: `is queued, ${took} after it was accepted`,
    waiting: `is waiting for a machine, ${took} after it was accepted`,
    running: `is ${job.parts?.stopping ? 'stopping its parts' : 'running'}, ${took} after it was accepted`,
    succeeded: `succeeded in ${took}`,
    failed: `failed after ${took}`,
    canceled: `was canceled after ${took}`,
  }[job.status];
  return `Job ${titleOf(job)} ${state}.`;
}

export const tagsText = (tags: Job['tags'] = {}): string | undefined =>
  Object.entries(tags)
    .map(([key, value]) => `${key}=${value}`)
    .join(', ') || undefined;

export function costOf({ usage }: Partial<Pick<Job, 'usage'>>): string | undefined {
  if (!usage?.estimatedCostUsd) return undefined;
  const usd = usdText(usage.estimatedCostUsd);
  const gpus = usage.gpuSeconds > 0 ? `, ${plural(Math.ceil(usage.gpuSeconds), 'GPU-second')}` : '';
  const price = usage.unpriced
    ? `at least ${usd} on AWS: its instances have no known price`
    : `about ${usd} on AWS`;
  return `${plural(Math.ceil(usage.vcpuSeconds), 'vCPU-second')}${gpus}, ${price}`;
}

function outcomeFacts(job: Job, saved?: SavedResults): [string, string | undefined][] {
  const others = saved?.files.filter((path) => path !== saved.model).length;
  const last = job.attempts.at(-1);
  const maxUsd = job.spec.limits?.maxUsd;
  const savedAs = (name: string): string | undefined =>
    saved?.files.find((path) => path.split(/[\\/]/).at(-1) === name);
  const placeOf = (noun: ArtifactNoun): string | undefined => {
    const uri = job[noun]?.uri;
    return noun === 'model' ? (saved?.model ?? uri) : uri && (savedAs(uri.replace(/.*\//, '')) ?? uri);
  };
  return [
    ...scoreFacts(job),
    ...ARTIFACT_NOUNS.map((noun): [string, string | undefined] => [
      job.metrics?.[noun] === undefined ? noun : 'table',
      placeOf(noun),
    ]),
    ['preview', savedAs('preview.png')],
    ['report', savedAs('report.html')],
    ['outputs', saved && others ? `${plural(saved.files.length, 'file')} in ${saved.folder}` : undefined],
    ['driver', last?.driver === 'reaped' || last?.driver === 'lost' ? last.driver : undefined],
    ['RDMA', job.transport?.verdict],
    ['parts', job.parts && `${partsText(job)}, in group ${job.partsGroupId}`],
    ['part of', job.partOf && `${job.partOf}, at ${job.place}`],
    ['cost', costOf(job)],
    ['budget', maxUsd === undefined ? undefined : usdText(maxUsd)],
    ['rerun of', job.rerunOf],
    ['rerun as', job.reruns?.join(', ')],
  ];
}

export const warningLines = ({ warnings }: Pick<Job, 'warnings'>): string[] =>
  warnings.flatMap(({ code, message }) => ['', `Warning ${oneLine(code)}`, indent(message)]);

const troubles = (job: Job): string[] => [
  ...warningLines(job),
  ...(job.error ? ['', ...errorLines(job.error)] : []),
];

/** How a job ended, or how it stands. `rows` are those of its kind's table. */
export const jobSummary = (job: Job, saved?: SavedResults, rows: string[][] = []): string[] => [
  headline(job),
  ...facts(outcomeFacts(job, saved)),
  ...(rows.length > 0 ? ['', ...table(rows.map((row) => ['', ...row]))] : []),
  ...troubles(job),
];

export const attemptLabel = ({ number, step }: Pick<JobAttempt, 'number' | 'step'>): string =>
  step ? `${number} (${step})` : String(number);

const attemptRow = ({
  number,
  step,
  driver,
  exitCode,
  error,
  resources,
  batchJobId,
}: JobAttempt): string[] => [
  '',
  attemptLabel({ number, step }),
  driver,
  String(exitCode ?? '-'),
  error?.code ?? '-',
  hardware(resources),
  batchJobId ?? '-',
];

/** Nobody signs in to a local plane: its emulator names the root of an account of zeros. */
export const submitterOf = ({ submittedBy }: Pick<Job, 'submittedBy'>): string | undefined =>
  submittedBy === 'arn:aws:iam::000000000000:root' ? undefined : submittedBy;

/** All that is known of a job. */
export function jobDetail(job: Job): string[] {
  const progress = awaitsParts(job) ? undefined : job.progress;
  const { ranSeconds, waitedSeconds } = timesOf(job);
  const heartbeat =
    progress &&
    `${duration(secondsBetween(progress.reportedAt))} ago: ${size(progress.memoryMiB * 2 ** 20)} in use, ` +
      `${duration(progress.cpuSeconds)} of CPU, idle for ${duration(progress.idleSeconds)}`;
  return [
    headline(job),
    ...facts([
      ['group', job.groupId],
      ['tags', tagsText(job.tags)],
      ['submitted by', submitterOf(job)],
      ['time', `ran for ${duration(ranSeconds)}, waited for ${duration(waitedSeconds)}`],
      ['reason', job.waitingReason],
      ['progress', job.progress?.stage && progressOf(job).text],
      ['heartbeat', heartbeat],
      ...outcomeFacts(job),
    ]),
    ...troubles(job),
    '',
    'Attempts',
    ...table([
      ['', '#', 'DRIVER', 'EXIT', 'ERROR', 'HARDWARE', 'BATCH JOB'],
      ...job.attempts.map(attemptRow),
    ]),
    '',
    'Timeline',
    ...table(job.timeline.map(({ at, text }) => ['', moment(at), text])),
  ];
}
