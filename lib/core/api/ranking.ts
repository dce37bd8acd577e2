/** Which of a group's jobs are the best. */
import { z } from 'zod';
import type { Job } from '../records/job';
import { type Direction, directionOf } from './metric-direction';

export const MAX_LEADERS = 25;
/** The first of these that a group's jobs have ranks them, unless another is asked for. */
export const DEFAULT_METRICS = ['accuracy', 'rmse'];
/** These count a row of a class that training never saw as wrong. CatBoost's own metrics leave such rows out. */
const OVER_ALL_ROWS = ['accuracy', 'macroF1'];

/** A job's index in its group, its score, and 1 where that score leaves rows out. */
export const placeSchema = z.tuple([z.int(), z.number(), z.int()]);
export type Place = z.infer<typeof placeSchema>;

export const leavesRowsOut = ({ warnings }: Job, metric: string): boolean =>
  !OVER_ALL_ROWS.includes(metric) && warnings.some(({ code }) => code === 'UNSEEN_CLASS');

/** A score that leaves rows out ranks below all that do not. Of equals, the earlier line wins. */
export const ranked = (places: Place[], direction: Direction): Place[] =>
  places.sort((a, b) => a[2] - b[2] || (direction === 'lowest' ? a[1] - b[1] : b[1] - a[1]) || a[0] - b[0]);

export interface Ranking {
  readonly metric: string;
  readonly direction: Direction;
  /** Neither the metric's name nor the caller gave the direction. */
  readonly isGuess: boolean;
}

/** `known` are the metrics that the jobs have. An exact name is preferred to one in another letter case. */
export function chooseRanking(known: readonly string[], asked: Partial<Ranking>): Ranking {
  const wanted = asked.metric === undefined ? DEFAULT_METRICS : [asked.metric];
  const metric =
    wanted.find((name) => known.includes(name)) ??
    known.find((name) => wanted.some((one) => one.toLowerCase() === name.toLowerCase())) ??
    wanted[0] ??
    '';
  const direction = asked.direction ?? directionOf(metric);
  return { metric, direction: direction ?? 'highest', isGuess: !direction };
}
