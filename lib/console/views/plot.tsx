import type { JSX } from 'preact';

const [WIDTH, HEIGHT] = [560, 320];
const [LEFT, RIGHT, TOP, BOTTOM] = [70, WIDTH - 30, 30, HEIGHT - 50];
const MAX_TICKS = 7;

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
  const [xOf, yOf] = [scale([0, steps.length - 1], LEFT + 25, RIGHT), scale(ys, BOTTOM - 10, TOP)];
  const [low, high] = [Math.min(...ys), Math.max(...ys)];
  const levels = [...new Set([low, (low + high) / 2, high])];
  const every = Math.ceil(steps.length / MAX_TICKS);
  return (
    <svg viewBox={`0 0 ${WIDTH} ${HEIGHT}`} role="group" aria-label={`${yLabel} against ${xLabel}`}>
      <text x={LEFT} y={14}>
        {yLabel}
      </text>
      <text x={(LEFT + RIGHT) / 2} y={HEIGHT - 8} text-anchor="middle">
        {xLabel}
      </text>
      {levels.map((level) => (
        <>
          <line x1={LEFT} x2={RIGHT + 15} y1={yOf(level)} y2={yOf(level)} />
          <text x={LEFT - 8} y={yOf(level) + 4} text-anchor="end">
            {Number(level.toPrecision(4))}
          </text>
        </>
      ))}
      {steps.map(
        (step, i) =>
          i % every === 0 && (
            <text x={xOf(i)} y={BOTTOM + 18} text-anchor="middle">
              {step.slice(0, 14)}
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
