/** How a command finds a running `catherd local`: each leaves a file, which counts only while it answers. */
import { randomUUID } from 'node:crypto';
import {
  existsSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  readdirSync,
  renameSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import path from 'node:path';
import { z } from 'zod';
import { PLANE_HEADER } from './batch/server';
import { SETUP_ROOT } from './paths';

const PROBE_TIMEOUT_MS = 5000;

const infoSchema = z.object({
  apiUrl: z.string(),
  awsEndpoint: z.string(),
  batchEndpoint: z.string(),
  openeo: z.object({ url: z.string(), user: z.string(), password: z.string() }),
});
export type PlaneInfo = z.infer<typeof infoSchema>;

const entrySchema = z.object({
  format: z.literal(1),
  id: z.string(),
  directory: z.string(),
  startedAtMs: z.number(),
  state: z.string().optional(),
  info: infoSchema,
});
type Entry = z.infer<typeof entrySchema>;

/** A running plane: where and when it was started, and on which state folder. */
export type Launch = Omit<Entry, 'format' | 'id'>;

const registry = (): string => process.env.CATHERD_PLANES_DIR || path.join(SETUP_ROOT, '.cache/planes');

/** Returns the way to withdraw the entry. It holds the plane's secret, so it is the user's alone. */
export function advertise(plane: Pick<Entry, 'id' | 'state' | 'info'>, folder = registry()): () => void {
  const entry: Entry = { format: 1, ...plane, directory: process.cwd(), startedAtMs: Date.now() };
  // Not named by the id: whoever knew that could pass for the plane, on its port, once it has been killed.
  const file = path.join(folder, `${randomUUID()}.json`);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  writeFileSync(`${file}.draft`, JSON.stringify(entry), { mode: 0o600 });
  renameSync(`${file}.draft`, file);
  return () => withdraw(file);
}

function withdraw(file: string): void {
  try {
    unlinkSync(file);
  } catch {
    // It is gone, or its folder is read-only. An entry whose plane does not answer does no harm.
  }
}

/** The head of the cheapest reply that a plane gives. Undefined where none comes. */
export async function probe(
  { batchEndpoint }: PlaneInfo,
  signal: AbortSignal,
): Promise<Response | undefined> {
  const reply = await fetch(`${batchEndpoint}/_stats`, { signal }).catch(() => undefined);
  await reply?.body?.cancel().catch(() => undefined);
  return reply;
}

/** Those that answer. One that was started from this directory comes first, then the newest. */
export async function* runningPlanes(folder = registry()): AsyncGenerator<Launch> {
  const isHere = (entry: Entry) => Number(entry.directory === process.cwd());
  const entries = readEntries(folder).sort((a, b) => isHere(b) - isHere(a) || b.startedAtMs - a.startedAtMs);
  for (const { id, file, ...launch } of entries) {
    const signal = AbortSignal.timeout(PROBE_TIMEOUT_MS);
    const reply = await probe(launch.info, signal);
    // The port of a plane that was killed may be another program's by now.
    if (reply?.headers.get(PLANE_HEADER) === id) yield launch;
    // One that is only slow, or suspended, keeps its entry.
    else if (!signal.aborted) withdraw(file);
  }
}

export async function findLocalPlane(folder?: string): Promise<PlaneInfo | undefined> {
  for await (const { info } of runningPlanes(folder)) return info;
  return undefined;
}

/** Another user's entry would lead our specs and data to their server. */
function readEntry(file: string): (Entry & { file: string })[] {
  try {
    if (lstatSync(file).uid !== process.getuid?.()) return [];
    return [{ ...entrySchema.parse(JSON.parse(readFileSync(file, 'utf8'))), file }];
  } catch {
    return [];
  }
}

const readEntries = (folder: string) =>
  (existsSync(folder) ? readdirSync(folder) : [])
    .filter((name) => name.endsWith('.json'))
    .flatMap((name) => readEntry(path.join(folder, name)));
