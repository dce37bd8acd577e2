/** Samples and reference points on a map, and which of them were wrong. */
import type { ComponentChildren, JSX } from 'preact';
import { count, plural } from '../../display/format';
import { setQuery } from '../route';
import { figure } from './figures';
import { sideBySide } from './longitudes';
import type { Mark, Overlay } from './overlay';
import { errorAt, isWrong, sortingOf } from './point-kinds';
import type { Points } from './points-file';

/** What the points are to their job, and the words for that. */
export const ROLES = {
  sampled: { title: 'Samples', noun: 'sample', given: 'Label', found: undefined },
  trained: { title: 'Samples', noun: 'sample', given: 'Label', found: 'Validation' },
  reference: { title: 'Reference points', noun: 'point', given: 'Reference', found: 'Map' },
  drawn: { title: 'Points to label', noun: 'point', given: 'Label', found: undefined },
} as const;
export type Role = (typeof ROLES)[keyof typeof ROLES];

/** The view's setting, in its URL. */
export const ONLY_WRONG = 'wrong';

function sourceOf({ files, row }: Points, point: number): string | undefined {
  let rest = row?.[point] ?? Infinity;
  for (const { name, rows } of files) {
    if (rest < rows) return `row ${count(rest + 1)} of ${name.replace(/^.*\//s, '')}`;
    rest -= rows;
  }
  return undefined;
}

function factsOf(points: Points, role: Role, point: number): Mark['facts'] {
  const textOf = (value?: number | null): string | undefined =>
    typeof value === 'number' ? (points.classes[value]?.label ?? figure(value, 6)) : undefined;
  const [found, error = 0] = [textOf(points.predicted?.[point]), errorAt(points, point)];
  const miss = `${figure(Math.abs(error), 3)} too ${error < 0 ? 'low' : 'high'}`;
  const verdict =
    points.classes.length > 0 ? (error === 0 ? 'right' : 'wrong') : error === 0 ? 'exact' : miss;
  const facts = [
    [role.given, textOf(points.label?.[point]) ?? (role === ROLES.drawn ? 'none yet' : 'none')],
    [role.found, found === undefined ? 'not scored' : `${found} (${verdict})`],
    ['From', sourceOf(points, point)],
  ];
  return facts.flatMap(([label, text]) => (label && text !== undefined ? [[label, text] as const] : []));
}

/** Samples of several years often share a place, where only the topmost can be seen. */
function othersAt(points: Points, role: Role, point: number, drawn: readonly number[]): Mark['facts'] {
  const others = drawn.filter(
    (one) => one !== point && [points.longitude, points.latitude].every((axis) => axis[one] === axis[point]),
  );
  const wrong = others.filter((one) => isWrong(points, one)).length;
  const text = plural(others.length, `other ${role.noun}`) + (wrong > 0 ? ` (${count(wrong)} wrong)` : '');
  return others.length > 0 ? [['Also here', text]] : [];
}

function countsText({ counts: { points, scored, wrong }, largeError }: Points, role: Role): string {
  const all = plural(points, role.noun);
  if (!role.found) return `${all}.`;
  if (role === ROLES.reference) return `${all}. The map differs at ${count(wrong)} (✕).`;
  if (scored === 0) return `${all}. There was no validation, so none was scored (○).`;
  const some = `${count(wrong)}${scored < points ? ` of ${count(scored)}` : ''}`;
  const verdict = largeError === null ? 'wrong' : `off by over ${figure(largeError, 3)}`;
  const others = scored < points ? ` The other ${count(points - scored)} were not scored (○).` : '';
  return `${all}. Validation got ${some} ${verdict} (✕).${others}`;
}

function Note(props: { points: Points; role: Role; drawn: number; isOnlyWrong: boolean }): JSX.Element {
  const { points, role, drawn, isOnlyWrong } = props;
  const { counts, fair } = points;
  const isThinned = fair < counts.located && (!isOnlyWrong || drawn < counts.wrong);
  return (
    <>
      <p>
        {countsText(points, role)}{' '}
        {counts.located < counts.points && `Without a location: ${count(counts.points - counts.located)}. `}
        {isThinned && `Only ${count(drawn)}${isOnlyWrong ? ' of those' : ''} are drawn, taken by chance.`}
      </p>
      {counts.wrong > 0 && (
        <label>
          <input
            type="checkbox"
            checked={isOnlyWrong}
            onChange={({ currentTarget }) => setQuery({ [ONLY_WRONG]: currentTarget.checked ? 'only' : '' })}
          />{' '}
          {points.largeError === null ? 'Only wrong' : 'Only the largest errors'}
        </label>
      )}
    </>
  );
}

export function pointsOverlay(
  points: Points,
  role: Role,
  { wantsOnlyWrong, origin }: { wantsOnlyWrong: boolean; origin?: ComponentChildren },
): Overlay {
  const { longitude, latitude, fair, counts } = points;
  const isOnlyWrong = wantsOnlyWrong && counts.wrong > 0;
  const [sorting, placed] = [sortingOf(points), sideBySide(longitude)];
  const shapeOf = (point: number): Mark['shape'] =>
    isWrong(points, point) ? 'cross' : role.found && errorAt(points, point) === undefined ? 'ring' : 'dot';
  const isDrawn = (point: number): boolean => (isOnlyWrong ? isWrong(points, point) : point < fair);
  const drawn = [...longitude.keys()].filter(isDrawn);
  const marks = [...longitude.keys()].map((point): Mark => ({
    isHidden: !isDrawn(point),
    kind: sorting.kindOf(point),
    shape: shapeOf(point),
    at: [[placed(longitude[point] ?? 0), latitude[point] ?? 0]],
    get facts() {
      return [...factsOf(points, role, point), ...othersAt(points, role, point, drawn)];
    },
  }));
  const note = (
    <>
      {origin && <p>{origin}</p>}
      <Note points={points} role={role} drawn={drawn.length} isOnlyWrong={isOnlyWrong} />
    </>
  );
  return { title: role.title, note, kinds: sorting.kinds, marks };
}
