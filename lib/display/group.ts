/** A group, for people. */
import type { Group, Job } from '../client/core/types';
import { usdText } from '../core/batch/cost';
import { finished, isUnderWay } from '../core/records/group';
import { JOB_STATUSES, OVER_BUDGET } from '../core/records/job';
import { count, duration, metricFormat, plural, type Progress, table } from './format';
import { costOf, errorLines, facts, secondsBetween, submitterOf, tagsText, titleOf } from './job';

const RATE_WINDOW_MS = 30_000;
const CAUSES_SHOWN = 10;

export const isGroup = (subject: Job | Group): subject is Group => 'counts' in subject;

export const countsText = ({ counts }: Group): string =>
  JOB_STATUSES.filter((status) => counts[status] > 0)
    .map((status) => `${count(counts[status])} ${status}`)
    .join(', ');

/** From its submission to its end, or until now. Unknown while a group that has ended is still being summed up. */
export const elapsedSeconds = (group: Group): number | undefined =>
  group.endedAt || isUnderWay(group) ? secondsBetween(group.createdAt, group.endedAt) : undefined;

/** Says why some of the jobs that a group counts are in no list. */
export const unlaunchedText = ({ count: jobs, status }: NonNullable<Group['unlaunched']>): string =>
  status === 'queued'
    ? `${plural(jobs, 'queued job')} ${jobs === 1 ? 'is' : 'are'} not launched yet, and will be listed then.`
    : `${plural(jobs, `${status} job`)} ${jobs === 1 ? 'was' : 'were'} never launched, and cannot be listed.`;

const budgetText = ({ maxUsd, spentUsd = 0 }: Group): string | undefined =>
  maxUsd === undefined ? undefined : `${usdText(spentUsd)} spent of ${usdText(maxUsd)}`;

export const groupFacts = (group: Group): [string, string | undefined][] => [
  ['took', group.endedAt && duration(secondsBetween(group.createdAt, group.endedAt))],
  [isUnderWay(group) ? 'cost of ended jobs' : 'cost', costOf(group)],
  ['budget', budgetText(group)],
  [
    'warnings',
    Object.entries(group.warnings ?? {})
      .map(([code, jobs]) => `${code} in ${plural(jobs, 'job')}`)
      .join(', ') || undefined,
  ],
  ['not counted yet', group.uncounted ? plural(group.uncounted, 'ended job') : undefined],
  ['tags', tagsText(group.tags)],
  ['submitted by', submitterOf(group)],
];

function failureLines({ failures = [] }: Group): string[] {
  if (failures.length === 0) return [];
  const rows = failures
    .slice(0, CAUSES_SHOWN)
    .map((one) => ['', count(one.count), one.code, one.exampleJobId, one.cause]);
  const more = failures.length - rows.length;
  return [
    '',
    'Failed',
    ...table([['', 'JOBS', 'CODE', 'EXAMPLE', 'CAUSE'], ...rows]),
    ...(more > 0 ? [`  and ${plural(more, 'more cause')}`] : []),
  ];
}

export function groupSummary(group: Group): string[] {
  const title = `Group ${titleOf(group)}`;
  if (group.status === 'validating')
    return [`${title} is being checked: ${plural(group.total, 'job')} so far.`];
  if (group.status === 'rejected')
    return [`${title} was rejected.`, ...(group.error ? ['', ...errorLines(group.error)] : [])];
  const state = { running: 'is running', done: 'is done', canceled: 'was canceled' }[group.status];
  const limit =
    group.maxInFlight && group.status === 'running' ? `, at most ${count(group.maxInFlight)} at once` : '';
  const isStopping =
    (group.status === 'canceled' || group.error?.code === OVER_BUDGET) &&
    group.counts.waiting + group.counts.running > 0;
  return [
    `${title} ${state}. ${plural(group.total, 'job')}${limit}: ${countsText(group) || 'none started'}.`,
    ...(isStopping ? ['No more are submitted, and those in Batch are being stopped.'] : []),
    ...facts([
      ['parts of', group.partsOf],
      ['rerun of', group.rerunOf],
      ['rerun as', group.reruns?.join(', ')],
      ...groupFacts(group),
    ]),
    ...(group.error ? ['', ...errorLines(group.error)] : []),
    ...failureLines(group),
  ];
}

const perSecond = (rate: number): string =>
  `${rate < 10 ? Number(rate.toPrecision(2)) : count(Math.round(rate))}/s`;

/** Turns a group's successive states into progress, with its rates over the last half minute. */
export function groupMeter(): (group: Group, nowMs: number) => Progress {
  let samples: { atMs: number; submitted: number; ended: number }[] = [];
  return (group, nowMs) => {
    const { status, total, counts } = group;
    if (status === 'validating') return { stage: status, text: `validating: ${plural(total, 'job')} so far` };

    const now = { atMs: nowMs, submitted: total - counts.queued, ended: finished(counts) };
    // The newest sample outside the window stays, so that slow polling still has a span.
    const oldest = samples.findLastIndex(({ atMs }) => atMs <= nowMs - RATE_WINDOW_MS);
    samples = [...samples.slice(Math.max(0, oldest)), now];
    const [then = now] = samples;
    const rateOf = (field: 'submitted' | 'ended'): number =>
      nowMs - then.atMs < 1000 ? 0 : ((now[field] - then[field]) * 1000) / (nowMs - then.atMs);

    const [submitting, ending] = [rateOf('submitted'), rateOf('ended')];
    const rates = [
      counts.queued > 0 && submitting > 0 && `submitting ${perSecond(submitting)}`,
      ending > 0 && `ending ${perSecond(ending)}`,
      ending > 0 && now.ended < total && `about ${duration((total - now.ended) / ending)} left`,
    ].filter(Boolean);
    const text = [
      `${count(now.ended)} of ${count(total)} ended`,
      countsText(group),
      rates.join(', '),
      budgetText(group),
    ];
    return { stage: status, text: text.filter(Boolean).join(' | '), share: now.ended / Math.max(total, 1) };
  };
}

export function leaderboardTable(leaders: readonly Job[], metric: string): string[] {
  const metrics = [...new Set([metric, ...leaders.flatMap((job) => Object.keys(job.metrics ?? {}))])].slice(
    0,
    4,
  );
  const cell = (job: Job, name: string): string => {
    const value = job.metrics?.[name];
    const column = leaders.flatMap((one) => one.metrics?.[name] ?? []);
    return typeof value === 'number' ? metricFormat(name, column)(value) : '-';
  };
  const codesOf = ({ warnings }: Job): string => warnings.map(({ code }) => code).join(', ') || '-';
  const hasWarnings = leaders.some(({ warnings }) => warnings.length > 0);
  return table([
    ['', '#', ...metrics, 'JOB', ...(hasWarnings ? ['WARNINGS'] : []), 'NAME'],
    ...leaders.map((job, i) => [
      '',
      String(i + 1),
      ...metrics.map((name) => cell(job, name)),
      job.id,
      ...(hasWarnings ? [codesOf(job)] : []),
      job.name ?? '',
    ]),
  ]);
}
