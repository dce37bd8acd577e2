/** How points are sorted into the lines of a legend: by class, by error or by value. */
import { count } from '../../display/format';
import { cssOf, ESTIMATES } from './colours';
import { figure } from './figures';
import type { MarkKind } from './overlay';
import type { Points, Tally } from './points-file';

export interface Sorting {
  readonly kinds: readonly MarkKind[];
  /** Takes a point's index. */
  kindOf(point: number): number;
}

const PLAIN = '#0072b2';
const UNSCORED = '#8a94a3';
/** From too low to too high: ColorBrewer's purple to orange, around a grey that cannot be taken for a ring. */
const ERRORS = ['#5e3c99', '#b2abd2', '#6b7482', '#fdb863', '#e66101'];

/** The prediction less the label. Nothing for a point that was not scored. */
export function errorAt({ label, predicted }: Points, point: number): number | undefined {
  const [given, found] = [label?.[point] ?? null, predicted?.[point] ?? null];
  return given === null || found === null ? undefined : found - given;
}

export const isWrong = (points: Points, point: number): boolean =>
  Math.abs(errorAt(points, point) ?? 0) > (points.largeError ?? 0);

function tallyText({ points, scored, wrong }: Tally): string {
  if (scored === 0) return count(points);
  return `${count(points)} (${count(wrong)}${scored < points ? ` of ${count(scored)}` : ''} wrong)`;
}

function byClass({ classes, label }: Points): Sorting {
  const present = classes.flatMap((one, index) => (one.points > 0 ? [{ ...one, index }] : []));
  const places = new Map(present.map(({ index }, place) => [index, place]));
  return {
    kinds: present.map((one) => ({
      label: one.label,
      colour: one.color,
      shape: 'dot',
      tally: tallyText(one),
      isClass: true,
    })),
    kindOf: (point) => places.get(label?.[point] ?? 0) ?? 0,
  };
}

function byError(points: Points, large: number): Sorting {
  const small = large / 3;
  const [most, least] = [figure(large, 3), figure(small, 3)];
  const labels = [
    `Over ${most} too low`,
    `${least} to ${most} too low`,
    `Within ${least}`,
    `${least} to ${most} too high`,
    `Over ${most} too high`,
  ];
  const kinds = labels.map((label, i): MarkKind => {
    return { label, colour: ERRORS[i] ?? PLAIN, shape: i % 4 === 0 ? 'cross' : 'dot' };
  });
  if (points.counts.scored < points.counts.points)
    kinds.push({ label: 'Not scored', colour: UNSCORED, shape: 'ring' });
  function kindOf(point: number): number {
    const error = errorAt(points, point);
    if (error === undefined) return kinds.length - 1;
    return 2 + Math.sign(error) * [small, large].filter((limit) => Math.abs(error) > limit).length;
  }
  return { kinds, kindOf };
}

/** In steps that hold about equally many points. */
function byValue(values: readonly (number | null)[]): Sorting {
  const sorted = Float64Array.from(values.filter((one) => one !== null)).sort();
  const steps = ESTIMATES.length;
  const starts = [...new Set(ESTIMATES.map((_, i) => sorted[Math.floor((i * sorted.length) / steps)] ?? 0))];
  const kinds = starts.map((start, i): MarkKind => {
    const rgb = ESTIMATES[Math.round((i * (steps - 1)) / Math.max(starts.length - 1, 1))];
    return {
      label: [start, starts[i + 1] ?? sorted.at(-1) ?? start].map((end) => figure(end, 6)).join(' to '),
      colour: rgb ? cssOf(rgb) : PLAIN,
      shape: 'dot',
    };
  });
  const kindOf = (point: number): number =>
    starts.findLastIndex((start) => start <= (values[point] ?? start));
  return { kinds, kindOf };
}

export function sortingOf(points: Points): Sorting {
  const { classes, largeError, label, counts } = points;
  if (classes.length > 0) return byClass(points);
  if (largeError !== null) return byError(points, largeError);
  if (label) return byValue(label);
  const kind: MarkKind = {
    label: 'Without a class',
    colour: PLAIN,
    shape: 'dot',
    tally: count(counts.points),
  };
  return { kinds: [kind], kindOf: () => 0 };
}
