import type { CatherdClient, Job } from '../../client';
import { type Direction, directionOf } from '../../core/api/metric-direction';

const PLACES = 10;
/** The first of these that a group's jobs have ranks them, unless another is asked for. */
export const DEFAULT_METRICS = ['accuracy', 'rmse'];
/** These count a row of a class that training never saw as wrong. CatBoost's own metrics leave such rows out. */
const OVER_ALL_ROWS = ['accuracy', 'macroF1'];

export interface RankOptions {
  readonly metric?: string;
  readonly lowest?: boolean;
  readonly highest?: boolean;
}

export interface Leaderboard {
  readonly metric: string;
  readonly direction: Direction;
  /** Neither the metric's name nor a flag gave the direction. */
  readonly isGuess: boolean;
  /** Best first. */
  leaders: Job[];
  /** The metrics that the group's jobs have. */
  readonly known: string[];
}

const leavesRowsOut = ({ warnings }: Job, metric: string): boolean =>
  !OVER_ALL_ROWS.includes(metric) && warnings.some(({ code }) => code === 'UNSEEN_CLASS');

function emptyBoard(metric: string, { lowest, highest }: RankOptions): Leaderboard {
  const direction = lowest ? 'lowest' : highest ? 'highest' : directionOf(metric);
  return { metric, direction: direction ?? 'highest', isGuess: !direction, leaders: [], known: [] };
}

/** A score that leaves rows out ranks below all that do not. Of equals, the earlier line wins. */
function enter(board: Leaderboard, job: Job): void {
  const { metric, direction } = board;
  const valueOf = ({ metrics }: Job): number =>
    (direction === 'lowest' ? 1 : -1) * (metrics?.[metric] ?? NaN);
  const order = (a: Job, b: Job): number =>
    Number(leavesRowsOut(a, metric)) - Number(leavesRowsOut(b, metric)) ||
    valueOf(a) - valueOf(b) ||
    (a.id < b.id ? -1 : 1);
  board.leaders = [...board.leaders, job].sort(order).slice(0, PLACES);
}

/** Reads all of a group's succeeded jobs, and keeps the best. */
export async function rankGroup(
  client: CatherdClient,
  group: string,
  options: RankOptions,
): Promise<Leaderboard> {
  const wanted = options.metric === undefined ? DEFAULT_METRICS : [options.metric];
  const isWanted = (name: string): boolean => wanted.some((one) => one.toLowerCase() === name.toLowerCase());
  // The exact names come first, and so are preferred to those in another letter case.
  const boards = new Map(wanted.map((metric) => [metric, emptyBoard(metric, options)]));
  const known = new Set<string>();
  for await (const job of client.listJobs({ group, status: 'succeeded' })) {
    for (const metric of Object.keys(job.metrics ?? {})) {
      known.add(metric);
      if (!isWanted(metric)) continue;
      const board = boards.get(metric) ?? emptyBoard(metric, options);
      boards.set(metric, board);
      enter(board, job);
    }
  }
  const ranked = [...boards.values()].find(({ leaders }) => leaders.length > 0);
  return { ...(ranked ?? emptyBoard(wanted[0] ?? '', options)), known: [...known] };
}

export const rankingText = ({ metric, direction, isGuess }: Leaderboard): string =>
  `${direction} ${metric}${isGuess ? ' (a guess: add --lowest if lower is better)' : ''}`;

export const whyUnranked = ({ metric, known }: Leaderboard): string =>
  `No job has succeeded with a validation score "${metric}". ` +
  (known.length > 0
    ? `Rank with --metric by one of: ${known.join(', ')}.`
    : 'A training needs train.validation for that.');

export const leaderboardJson = ({ metric, direction, leaders }: Leaderboard): object => ({
  rankedBy: { metric, direction },
  leaderboard: leaders.map(({ id, name, metrics, warnings, spec }) => ({
    id,
    name,
    metrics,
    warnings,
    params: spec.train?.params,
  })),
});
