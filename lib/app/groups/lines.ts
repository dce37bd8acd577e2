/** Reads a JSON Lines file of job specs a window at a time, so that memory does not grow with the file. */
import { z } from 'zod';
import { MAX_INLINE_BYTES } from './accept';
import { Resolver } from '../chains/resolve';
import { valueIn } from '../stores/encoding';
import type { Group } from '../../core/records/group';
import type { Job } from '../../core/records/job';
import { MemberNames } from '../../core/spec/references';
import { assertExact } from '../../core/spec/exact-json';
import { refuse } from '../../core/spec/refusal';
import { parseSpec } from '../../core/spec/spec';
import type { BlobInfo, Ports } from '../ports';

const WINDOW_BYTES = 256 * 1024;
const NEWLINE = 0x0a;
/** It drops a byte order mark, also the ones in the middle of files that were joined. */
const utf8 = new TextDecoder('utf-8', { fatal: true });

export interface Line {
  readonly bytes: Uint8Array;
  /** Where the next line starts. */
  readonly end: number;
  /** It did not end within the window, so what follows it is not the start of a line. */
  readonly cut?: true;
}

export async function readLines(
  ports: Ports,
  key: string,
  file: BlobInfo,
  position: number,
): Promise<Line[]> {
  const length = Math.min(WINDOW_BYTES, file.sizeBytes - position);
  if (length <= 0) return [];
  const window = await ports.blobs.readRange(key, file.etag, position, length);
  const lines: Line[] = [];
  let start = 0;
  for (let at = window.indexOf(NEWLINE); at >= 0; at = window.indexOf(NEWLINE, start)) {
    lines.push({ bytes: window.subarray(start, at), end: position + at + 1 });
    start = at + 1;
  }
  const rest = { bytes: window.subarray(start), end: position + length };
  if (rest.end === file.sizeBytes && start < length) lines.push(rest);
  return lines.length > 0 ? lines : [{ ...rest, cut: true }];
}

export const isBlank = ({ bytes }: Line): boolean => Buffer.from(bytes).toString().trim() === '';

/** Only the plane writes the file of a rerun. In any other, a line that names a folder is refused, as it might be another job's. */
const rerunLineSchema = z.looseObject({
  partsFolder: z.string().optional(),
  rerunOf: z.string().optional(),
});

/** Undefined for a blank line. Throws a `Refusal`. */
export function jobOfLine(
  line: Line,
  group: Group,
): Pick<Job, 'spec' | 'partsFolder' | 'rerunOf'> | undefined {
  if (line.cut) refuse('', `is longer than ${WINDOW_BYTES} bytes; the file must have one spec on each line`);
  const text = parse(() => utf8.decode(line.bytes).trim(), 'is not UTF-8; save the file in that encoding');
  if (text === '') return undefined;
  // The parser's own message would quote the line, and with it any secret in it.
  const given = parse(
    (): unknown => JSON.parse(text),
    'is not JSON; the file must have one whole spec on each line',
  );
  assertExact(text);
  if (group.rerunOf === undefined) return { spec: parseSpec(given) };
  const { partsFolder, rerunOf, ...spec } = rerunLineSchema.parse(given);
  return { spec: parseSpec(spec), partsFolder, rerunOf };
}

function parse<T>(attempt: () => T, complaint: string): T {
  try {
    return attempt();
  } catch {
    return refuse('', complaint);
  }
}

const namedSchema = z.object({ name: z.string() });

/** Reads the whole file, so it is done only where a job refers to another by name. Throws a `Refusal`. */
async function readNames(ports: Ports, key: string, file: BlobInfo): Promise<MemberNames> {
  if (file.sizeBytes > MAX_INLINE_BYTES)
    refuse(
      '',
      `in a file of more than ${MAX_INLINE_BYTES} bytes, a job can wait for others only by their ids`,
    );
  const names: (string | undefined)[] = [];
  for (let position = 0; position < file.sizeBytes;) {
    const lines = await readLines(ports, key, file, position);
    for (const { bytes } of lines.filter((line) => !isBlank(line)))
      names.push(valueIn(Buffer.from(bytes).toString().trim(), namedSchema)?.name);
    position = lines.at(-1)?.end ?? file.sizeBytes;
  }
  return new MemberNames(names);
}

export const resolverOf = (ports: Ports, { id, createdAtMs, fileKey }: Group, file: BlobInfo): Resolver =>
  new Resolver(ports, { id, createdAtMs, names: () => readNames(ports, fileKey, file) });
