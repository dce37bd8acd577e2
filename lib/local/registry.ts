/** How a command finds a running `catherd local`: each leaves a file, which counts only while it answers. */
import { mkdirSync, readFileSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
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
  info: infoSchema,
});
type Entry = z.infer<typeof entrySchema>;

const registry = (): string => process.env.CATHERD_PLANES_DIR || path.join(SETUP_ROOT, '.cache/planes');
const fileOf = (folder: string, id: string): string => path.join(folder, `${id}.json`);

/** Returns the way to withdraw the entry. */
export function advertise(id: string, info: PlaneInfo, folder = registry()): () => void {
  const entry: Entry = { format: 1, id, directory: process.cwd(), startedAtMs: Date.now(), info };
  const file = fileOf(folder, id);
  mkdirSync(folder, { recursive: true });
  writeFileSync(`${file}.draft`, JSON.stringify(entry), { mode: 0o600 });
  renameSync(`${file}.draft`, file);
  return () => rmSync(file, { force: true });
}

/** Of several planes, one that was started from this directory comes first, then the newest. */
export async function findLocalPlane(folder = registry()): Promise<PlaneInfo | undefined> {
  const isHere = (entry: Entry) => Number(entry.directory === process.cwd());
  const entries = readEntries(folder).sort((a, b) => isHere(b) - isHere(a) || b.startedAtMs - a.startedAtMs);
  for (const { id, info } of entries) {
    const signal = AbortSignal.timeout(PROBE_TIMEOUT_MS);
    const reply = await fetch(`${info.batchEndpoint}/_stats`, { signal }).catch(() => undefined);
    await reply?.body?.cancel();
    // The port of a plane that was killed may be another program's by now.
    if (reply?.headers.get(PLANE_HEADER) === id) return info;
    // One that is only slow, or suspended, keeps its entry.
    if (!signal.aborted) rmSync(fileOf(folder, id), { force: true });
  }
  return undefined;
}

function readEntries(folder: string): Entry[] {
  const unlessBroken = <T>(read: () => T[]): T[] => {
    try {
      return read();
    } catch {
      return [];
    }
  };
  return unlessBroken(() => readdirSync(folder))
    .filter((name) => name.endsWith('.json'))
    .flatMap((name) =>
      unlessBroken(() => [entrySchema.parse(JSON.parse(readFileSync(path.join(folder, name), 'utf8')))]),
    );
}
