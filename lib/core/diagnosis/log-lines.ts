/** Reads single lines of a job's log. */
import { redact } from './redact';

const LABEL = /^\[(?:runner|master|worker|executor \d+)\] /;
const ERROR = new RegExp(
  [
    /\b(?:ERROR|FATAL|SEVERE|CRITICAL)\b/,
    /(?:Error|Exception)(?::|$)|\b(?:error|fatal): /,
    /^(?:Traceback |Exception in thread |Caused by: |Segmentation fault)/,
    // A problem's code.
    /^(?:[A-Z]+(?:_[A-Z]+)+|INFRASTRUCTURE): /,
  ]
    .map(({ source }) => source)
    .join('|'),
);
/** A line's own level, after its time, outranks an error that it only quotes. */
const ROUTINE = /^[\d :/.,-]*(?:INFO|DEBUG|TRACE) /;

/** What a terminal would show of it in the end: a progress bar rewrites its line many times. */
export const visibleText = (message: string): string =>
  redact(message.split('\r').findLast((part) => part.trim() !== '') ?? '').replaceAll('\n', ' ');

/**
 * Whether a line is an error, or one of the indented frames that follow one.
 * Sources share a stream, so `open` holds the labels of those whose last line was an error.
 */
export function classify(text: string, open: readonly string[]): { isError: boolean; open: string[] } {
  const label = LABEL.exec(text)?.[0] ?? '';
  const rest = text.slice(label.length);
  const isError = (ERROR.test(rest) && !ROUTINE.test(rest)) || (open.includes(label) && /^\s/.test(rest));
  const others = open.filter((one) => one !== label);
  return { isError, open: isError ? [...others.slice(-3), label] : others };
}
