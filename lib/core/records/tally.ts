/** The sum of a group's ended jobs. It grows a job at a time, so that no request has to read a whole group. */
import { z } from 'zod';
import { leavesRowsOut, DEFAULT_METRICS, MAX_LEADERS, type Place, placeSchema, ranked } from '../api/ranking';
import { noUsage, usageOf } from '../batch/cost';
import { causeOf, errorOf } from '../diagnosis/cause';
import { redact } from '../diagnosis/redact';
import { amountsSchema, type Job, type JobError } from './job';

/** Jobs choose the names of these, and the row must stay small. */
const MAX_CAUSES = 50;
const MAX_CODES = 100;
const MAX_LEADERBOARDS = 100;

/** Stands for the causes that found no room. */
export const OTHER_CAUSES = 'Other causes';

const USAGE = ['runSeconds', 'vcpuSeconds', 'memoryGiBSeconds', 'gpuSeconds', 'estimatedCostUsd'] as const;

export const tallySchema = z.object({
  format: z.literal(1),
  version: z.int(),
  /** The jobs below this index are either counted or `open`. */
  known: z.int(),
  /** Ranges of indexes, each from its first to before its second, in the order in which they will be read. */
  open: z.array(z.tuple([z.int(), z.int()])),
  counted: z.int(),
  endedAtMs: z.number(),
  usage: amountsSchema,
  warnings: z.array(z.object({ code: z.string(), count: z.int() })),
  failures: z.array(
    z.object({
      code: z.string(),
      pattern: z.string(),
      cause: z.string(),
      count: z.int(),
      exampleJobId: z.string(),
    }),
  ),
  /** The leaderboard of each metric. */
  boards: z.array(
    z.object({ metric: z.string(), lowest: z.array(placeSchema), highest: z.array(placeSchema) }),
  ),
});
export type Tally = z.infer<typeof tallySchema>;

export const emptyTally = (): Tally => ({
  format: 1,
  version: 0,
  known: 0,
  open: [],
  counted: 0,
  endedAtMs: 0,
  usage: noUsage(),
  warnings: [],
  failures: [],
  boards: [],
});

/** Puts a range of jobs at the end of the line. */
export function reopen({ open }: Tally, from: number, to: number): void {
  const last = open.at(-1);
  if (last?.[1] === from) last[1] = to;
  else if (from < to) open.push([from, to]);
}

/** How many one request counts. */
export const JOBS_PER_SUMMARY = 2000;

export const MAX_SMALL_GROUP = 200;

/** Its jobs that have yet to end are read again each time, and they are many. */
export const isCostlyToSum = ({ status, total }: { status: string; total: number }): boolean =>
  status === 'running' && total > MAX_SMALL_GROUP;

/** Takes the indexes at the head of the line. */
export function takeOpen({ open }: Tally, most: number): number[] {
  const taken: number[] = [];
  for (let [range] = open; range && taken.length < most; [range] = open) {
    taken.push(range[0]++);
    if (range[0] === range[1]) open.shift();
  }
  return taken;
}

function entryOf<T>(entries: T[], matches: (entry: T) => boolean, fresh: T): T {
  const found = entries.find(matches);
  if (!found) entries.push(fresh);
  return found ?? fresh;
}

function addFailure({ failures }: Tally, exampleJobId: string, error: JobError): void {
  const exact = { code: error.code, ...causeOf(error) };
  const isLike = (wanted: typeof exact) => (known: Tally['failures'][number]) =>
    known.code === wanted.code && known.pattern === wanted.pattern;
  const rest = {
    code: failures.length < MAX_CODES ? error.code : 'OTHER',
    text: OTHER_CAUSES,
    pattern: '',
  };
  const wanted = failures.length < MAX_CAUSES || failures.some(isLike(exact)) ? exact : rest;
  const { code, pattern, text } = wanted;
  const entry = entryOf(failures, isLike(wanted), { code, pattern, cause: text, count: 0, exampleJobId });
  if (entry.cause !== text) entry.cause = pattern;
  entry.count += 1;
}

function addScores({ boards }: Tally, job: Job): void {
  for (const [metric, value] of Object.entries(job.metrics ?? {})) {
    const isIt = (leaderboard: { metric: string }): boolean => leaderboard.metric === metric;
    if (boards.length >= MAX_LEADERBOARDS && !boards.some(isIt) && !DEFAULT_METRICS.includes(metric))
      continue;
    const leaderboard = entryOf(boards, isIt, { metric, lowest: [], highest: [] });
    const place: Place = [job.group?.index ?? 0, value, leavesRowsOut(job, metric) ? 1 : 0];
    for (const direction of ['lowest', 'highest'] as const)
      leaderboard[direction] = ranked([...leaderboard[direction], place], direction).slice(0, MAX_LEADERS);
  }
}

/** For a job that has ended. */
export function count(tally: Tally, job: Job, nowMs: number): void {
  tally.counted += 1;
  tally.endedAtMs = Math.max(tally.endedAtMs, job.endedAtMs ?? 0);
  const usage = usageOf(job, nowMs);
  for (const field of USAGE) tally.usage[field] += usage[field];
  if (usage.unpriced) tally.usage.unpriced = true;
  for (const own of new Set(job.warnings.map(({ code }) => redact(code)))) {
    const hasRoom = tally.warnings.length < MAX_CODES || tally.warnings.some(({ code }) => code === own);
    const code = hasRoom ? own : 'OTHER';
    entryOf(tally.warnings, (known) => known.code === code, { code, count: 0 }).count += 1;
  }
  const error = errorOf(job);
  if (job.status === 'failed' && error) addFailure(tally, job.id, error);
  if (job.status === 'succeeded') addScores(tally, job);
}
