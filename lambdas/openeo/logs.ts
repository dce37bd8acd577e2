/** A job's log as openEO entries: its output, and once it has ended, its warnings and its error. */
import { isFinal, type Job } from '../../lib/core/records/job';
import { redact } from '../../lib/core/diagnosis/redact';
import { isoTime } from '../../lib/core/api/view';
import { badCursor } from '../../lib/http/cursor';
import { type ClassifiedLine, readLogs } from '../../lib/http/logs';
import type { Services } from '../../lib/http/ports';
import { openEoCode } from './errors';
import { LEVELS, type OpenEoJob } from './records';

type Level = (typeof LEVELS)[number];

export interface Entry {
  readonly id: string;
  readonly level: Level;
  readonly message: string;
  readonly time?: string;
  readonly code?: string;
}

/**
 * An entry's id is the offset that continues after it. That of a line is its number, and finds it by reading from
 * the start. That of a reply's last entry, the one that clients send, is `LINES.CONCLUSIONS.CURSOR`, and need not.
 */
function parseOffset(offset: string): { lines: number; conclusions: number; cursor?: string } {
  const match = /^(?:(\d{1,9})(?:\.(\d{1,3})\.([\w-]+))?)?$/.exec(offset);
  if (!match) throw badCursor();
  return { lines: Number(match[1] ?? 0), conclusions: Number(match[2] ?? 0), cursor: match[3] };
}

function lineEntry(job: Job, { at, attempt, node, text, isError }: ClassifiedLine, number: number): Entry {
  const label = `${attempt > 1 ? `[attempt ${attempt}] ` : ''}${job.spec.resources.nodes > 1 ? `[node ${node}] ` : ''}`;
  return { id: String(number), level: isError ? 'error' : 'info', message: label + text, time: at };
}

function conclusionsOf(job: Job): Omit<Entry, 'id'>[] {
  if (!isFinal(job.status)) return [];
  const time = isoTime(job.endedAtMs ?? job.createdAtMs);
  const entry = (level: Level, code: string, message: string) => ({
    level,
    code: openEoCode(code),
    message: redact(message),
    time,
  });
  // The error comes first: warnings can still be added after the end, and must not shift it.
  return [
    ...(job.error ? [entry('error', job.error.code, `${job.error.message}\n${job.error.remedy}`)] : []),
    ...job.warnings.map(({ code, message }) => entry('warning', code, message)),
  ];
}

function noticesOf({ ignored = [], createdAtMs }: OpenEoJob): Omit<Entry, 'id'>[] {
  const message = `These job_options are another back end's, and were ignored: ${ignored.join(', ')}. Size a job with resources.`;
  return ignored.length > 0
    ? [{ level: 'warning', code: 'OptionsIgnored', message: redact(message), time: isoTime(createdAtMs) }]
    : [];
}

export async function logEntries(
  services: Services,
  record: OpenEoJob,
  job: Job,
  query: { offset: string; level: Level; limit?: number },
): Promise<{ entries: Entry[]; more: boolean }> {
  const from = parseOffset(query.offset);
  const page = await readLogs(services, job, { cursor: from.cursor });
  const before = from.cursor ? from.lines : 0;
  const idAfter = (conclusions: number): string =>
    `${before + page.lines.length}.${conclusions}.${page.cursor}`;
  const wanted = ({ level }: Entry): boolean => LEVELS.indexOf(level) >= LEVELS.indexOf(query.level);

  const lines = page.lines
    .map((line, index) => lineEntry(job, line, before + index + 1))
    .slice(from.lines - before)
    .filter(wanted);
  const last = lines.pop();
  if (last) lines.push({ ...last, id: idAfter(from.conclusions) });
  // These come from the record, so a failed job says why even when its output cannot be read.
  const conclusions = [...noticesOf(record), ...conclusionsOf(job)].map((entry, index) => ({
    ...entry,
    id: idAfter(index + 1),
  }));
  const entries = [...lines, ...conclusions.slice(from.conclusions).filter(wanted)];
  if (query.limit !== undefined && entries.length > query.limit)
    return { entries: entries.slice(0, query.limit), more: true };

  const more = page.state === 'more' || page.state === 'throttled';
  // The Python client follows no `next` link, and would take a part for the whole.
  const message = 'The log may go on. Ask again with the id of this entry as the offset.';
  // With a leading zero, the same offset makes an id of its own.
  if (more) entries.push({ id: `0${idAfter(conclusions.length)}`, level: 'warning', message });
  return { entries, more };
}
