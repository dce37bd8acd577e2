/** Figures and tables for people. */
import { directionOf } from '../core/api/metric-direction';
import { stripEscapes } from '../core/diagnosis/redact';

export interface Progress {
  /** In a pipe, a new stage is printed at once, and other changes only now and then. */
  readonly stage: string;
  readonly text: string;
  /** From 0 to 1, where that is known. */
  readonly share?: number;
}

/** For a name or a cell, which must not pose as further lines. */
export const oneLine = (text: string): string => stripEscapes(text).replace(/[\t\n]+/g, ' ');

export const indent = (text: string): string =>
  stripEscapes(text)
    .trimEnd()
    .replace(/^(?=.)/gm, '  ');

export const count = (number: number): string => String(number).replace(/\B(?=(\d{3})+$)/g, ',');

export const plural = (number: number, noun: string): string =>
  `${count(number)} ${noun}${number === 1 ? '' : 's'}`;

const DECIMALS = 4;
const MAX_DIGITS = 17;

/** A count, as of rows, has no decimals. A perfect 1 keeps them. */
export function score(value: number, decimals = DECIMALS): string {
  if (Number.isSafeInteger(value) && Math.abs(value) > 1) return count(value);
  return value !== 0 && Math.abs(value) < 0.001 ? value.toExponential(decimals - 2) : value.toFixed(decimals);
}

/** The name tells whether 0 or 1 is a count, or a score such as an accuracy. */
export const metricText = (name: string, value: number, decimals?: number): string =>
  Number.isSafeInteger(value) && directionOf(name) !== 'highest' ? count(value) : score(value, decimals);

/** Writes numbers with the fewest digits, from `least` on, that keep those among `values` apart. */
function keepingApart(
  values: readonly number[],
  least: number,
  textOf: (value: number, digits: number) => string,
): (value: number) => string {
  const distinct = [...new Set(values)];
  let digits = least;
  while (digits < MAX_DIGITS && new Set(distinct.map((one) => textOf(one, digits))).size < distinct.length)
    digits++;
  return (value) => textOf(value, digits);
}

/** For the values of a metric that are shown together. */
export const metricFormat = (name: string, values: readonly number[]): ((value: number) => string) =>
  keepingApart(values, DECIMALS, (value, decimals) => metricText(name, value, decimals));

/** For other numbers that are shown together. Whole ones stay exact, and none is padded with zeros. */
export const numberFormat = (values: readonly number[], leastDigits: number): ((value: number) => string) =>
  keepingApart(values, leastDigits, (value, digits) =>
    String(Number.isInteger(value) ? value : Number(value.toPrecision(digits))),
  );

/** Cuts long texts to about `width`. Each keeps the place where it parts from the text that is most like it, and no two become alike. */
export function shortened(texts: readonly string[], width: number): string[] {
  const partsAt = (text: string, other: string): number => {
    let at = 0;
    while (at < text.length && text[at] === other[at]) at++;
    return at;
  };
  const cut = (text: string, start: number, length: number): string =>
    text.slice(start, start + length).replace(/\p{Cs}/gu, '') + (start + length < text.length ? '…' : '');
  const short = texts.map((text) => {
    const at = Math.max(0, ...texts.filter((other) => other !== text).map((other) => partsAt(text, other)));
    if (text.length <= width || at < width) return cut(text, 0, width);
    const third = Math.floor(width / 3);
    return cut(text, 0, third) + cut(text, at - third, width - third);
  });
  const needsRoom = new Set(short).size < new Set(texts).size && texts.some(({ length }) => length > width);
  return needsRoom ? shortened(texts, Math.ceil(width * 1.5)) : short;
}

export function duration(seconds: number): string {
  const whole = Math.max(0, Math.round(seconds));
  if (whole < 60) return `${whole} s`;
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return `${Math.floor(whole / 3600)} h ${Math.floor((whole % 3600) / 60)} min`;
}

export function stopwatch(seconds: number): string {
  const whole = Math.max(0, Math.round(seconds));
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  const two = (part: number): string => String(part).padStart(2, '0');
  return `${hours > 0 ? `${hours}:${two(minutes)}` : minutes}:${two(whole % 60)}`;
}

export function size(bytes: number): string {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];
  const power = Math.min(Math.floor(Math.log2(Math.max(1, bytes)) / 10), units.length - 1);
  return `${(bytes / 1024 ** power).toFixed(power === 0 ? 0 : 1)} ${units[power]}`;
}

/** To the second, and in UTC like the logs. */
export const moment = (iso: string): string => iso.replace('T', ' ').replace(/\.\d+Z$/, 'Z');

export function bar(share: number, width = 20): string {
  const filled = Math.floor(Math.min(Math.max(share, 0), 1) * width);
  return '█'.repeat(filled) + '░'.repeat(width - filled);
}

/** Aligns the columns. Text of unknown width belongs in the last one. */
export function table(rows: readonly (readonly string[])[]): string[] {
  const cells = rows.map((row) => row.map(oneLine));
  const widths: number[] = [];
  for (const row of cells) row.forEach((cell, i) => (widths[i] = Math.max(widths[i] ?? 0, cell.length)));
  return cells.map((row) =>
    row
      .map((cell, i) => cell.padEnd(widths[i] ?? 0))
      .join('  ')
      .trimEnd(),
  );
}
