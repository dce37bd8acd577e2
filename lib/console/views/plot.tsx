import './plot.css';
import type { JSX } from 'preact';
import { numberFormat, shortened } from '../../display/format';

const [WIDTH, HEIGHT] = [420, 280];
const [RIGHT, TOP, BOTTOM] = [WIDTH - 36, 30, HEIGHT - 50];
const CHARACTER_WIDTH = 7.7;
const NAME_CHARACTERS = 50;
const MAX_LABEL_CHARACTERS = 14;
const LABEL_DIGITS = 3;

interface Point {
  readonly x: string;
  readonly y: number;
  readonly label: string;
  readonly href: string;
}

/** Where each of `values` lies between `from` and `to`. */
function scale(values: readonly number[], from: number, to: number): (value: number) => number {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  return (value) => from + (to - from) * (high === low ? 0.5 : (value - low) / (high - low));
}

/** Round values for the lines across, some three of them, each with a label of its own. */
function levelsOf(low: number, high: number): [number, string][] {
  const power = 10 ** Math.floor(Math.log10((high - low) / 2));
  const step = [5, 2, 1].map((factor) => factor * power).find((one) => one <= (high - low) / 2) ?? power;
  const first = Math.ceil(low / step);
  const multiples = [0, 1, 2, 3, 4, 5].map((i) => Number(((first + i) * step).toPrecision(15)));
  const round = [...new Set(multiples.filter((level) => level <= high))];
  const levels = low < high && round.length > 0 ? round : [low];
  const labelOf = numberFormat(levels, levels === round ? 15 : 4);
  return levels.map((level) => [level, labelOf(level)]);
}

const widthOf = (labels: readonly string[]): number =>
  CHARACTER_WIDTH * Math.max(...labels.map(({ length }) => length));

/** Short, and no two alike. */
function labelsOf(steps: readonly string[]): string[] {
  const isNumber = (step: string): boolean => step !== '' && Number.isFinite(Number(step));
  const labelOf = numberFormat(steps.filter(isNumber).map(Number), LABEL_DIGITS);
  return shortened(
    steps.map((step) => (isNumber(step) ? labelOf(Number(step)) : step)),
    MAX_LABEL_CHARACTERS,
  );
}

/** The first point is the best. The values of x stand in their order at even steps, as suits the points of a grid. */
export function Plot({
  points,
  xLabel,
  yLabel,
}: {
  points: readonly Point[];
  xLabel: string;
  yLabel: string;
}): JSX.Element {
  const steps = [...new Set(points.map(({ x }) => x))].sort(
    (a, b) => Number(a) - Number(b) || a.localeCompare(b),
  );
  const ys = points.map(({ y }) => y);
  const levels = levelsOf(Math.min(...ys), Math.max(...ys));
  const left = 12 + widthOf(levels.map(([, label]) => label));
  const [xOf, yOf] = [scale([0, steps.length - 1], left + 25, RIGHT), scale(ys, BOTTOM - 10, TOP)];
  const labels = labelsOf(steps);
  const every = Math.ceil((steps.length * (widthOf(labels) + CHARACTER_WIDTH)) / (RIGHT - left));
  return (
    <svg
      class="plot"
      viewBox={`0 0 ${WIDTH} ${HEIGHT}`}
      role="group"
      aria-label={`${yLabel} against ${xLabel}`}
    >
      <text y={14}>{shortened([yLabel], NAME_CHARACTERS)}</text>
      <text x={WIDTH / 2} y={HEIGHT - 8} text-anchor="middle">
        {shortened([xLabel], NAME_CHARACTERS)}
      </text>
      {levels.map(([level, label]) => (
        <>
          <line x1={left} x2={RIGHT + 15} y1={yOf(level)} y2={yOf(level)} />
          <text x={left - 8} y={yOf(level) + 4} text-anchor="end">
            {label}
          </text>
        </>
      ))}
      {labels.map(
        (label, i) =>
          i % every === 0 && (
            <text x={xOf(i)} y={BOTTOM + 18} text-anchor="middle">
              {label}
            </text>
          ),
      )}
      {points
        .map(({ x, y, label, href }, i) => (
          <a href={href} class={i === 0 ? 'best' : undefined} tabindex={-1} aria-label={label}>
            <circle cx={xOf(steps.indexOf(x))} cy={yOf(y)} r={i === 0 ? 7 : 5}>
              <title>{label}</title>
            </circle>
          </a>
        ))
        .reverse()}
    </svg>
  );
}
