/** Tells which failures have one cause: those whose errors differ only in paths, names and numbers. */
import type { Job, JobError } from '../records/job';
import { envOf } from '../spec/spec';
import { lastErrorIn } from './diagnose';
import { envHider, redact } from './redact';

const MAX_CAUSE_CHARACTERS = 200;
/** With any other code, the first line of the message names the cause. */
const BROAD_CODES = ['DRIVER_FAILED', 'INFRASTRUCTURE'];

const QUOTED = /(?<!\w)(["'`‘]).*?(\1|’)/g;
const WORD = /[^\s,;()[\]]*[^\s,;()[\]:.]/g;
/** A word with a digit or a slash, or a file's name. */
const PARTICULAR = /[\d/]|\.[a-z]{1,8}$/;
/** After these words, a number or a name says which fault it was. */
const TELLING = /(exit code|errno|status|http error|module named|package called|library)\s*$/i;

export interface Cause {
  readonly text: string;
  /** The text with "…" for each detail that may differ from job to job. */
  readonly pattern: string;
}

/** A cause is shown, so it is taken from the error without the job's `env` values. */
export const errorOf = ({ spec, error }: Pick<Job, 'spec' | 'error'>): JobError | undefined =>
  error && { ...error, message: envHider(envOf(spec))(error.message) };

export function causeOf({ code, message }: JobError): Cause {
  const line = (BROAD_CODES.includes(code) && lastErrorIn(message)) || message.replace(/\n.*/s, '');
  const text = redact(line)
    .trim()
    .slice(0, MAX_CAUSE_CHARACTERS)
    .replace(/\p{Cs}/gu, '');
  const isTelling = (whole: string, at: number): boolean => TELLING.test(whole.slice(0, at));
  const unquoted = text.replace(QUOTED, (found: string, _open, _close, at: number) =>
    isTelling(text, at) ? found : '…',
  );
  const pattern = unquoted.replace(WORD, (word: string, at: number) =>
    PARTICULAR.test(word) && !/(Error|Exception)$/.test(word) && !isTelling(unquoted, at) ? '…' : word,
  );
  return { text, pattern };
}

export const haveOneCause = (one: JobError | undefined, other: JobError): boolean =>
  one?.code === other.code && causeOf(one).pattern === causeOf(other).pattern;
