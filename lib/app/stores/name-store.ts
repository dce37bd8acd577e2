/**
 * What a name means: the newest job or group that was given it. The index lags, and a job that is submitted right
 * after another must not get an older one of that name. So a request also notes its names in rows that are read directly.
 */
import pMap from 'p-map';
import { z } from 'zod';
import { PARALLEL } from '../collections';
import type { Ports } from '../ports';
import { entriesOf, sortOf, type Subject, type SubjectKind, subjectOf, TERMS } from './index-store';
import { longExpiryMs } from './retention';
import { readRecord, type RecordKind } from './unreadable';

const MAX_TRIES = 4;
/** The newest may belong to a request that failed before it stored its record. */
const CANDIDATES = 5;

const latestSchema = z.object({ format: z.literal(1), version: z.int(), sort: z.string() });
type Latest = z.infer<typeof latestSchema>;
const NONE: Latest = { format: 1, version: 0, sort: '' };
const LATEST: RecordKind<Latest> = { schema: latestSchema, standIn: () => NONE };

const keyOf = (kind: SubjectKind, name: string): string => `latest#${TERMS.name(kind, name)}`;

export async function noteNames(
  ports: Ports,
  kind: SubjectKind,
  named: readonly (Subject & { name?: string })[],
): Promise<void> {
  const note = async ([name, sort]: [string, string]): Promise<void> => {
    const key = keyOf(kind, name);
    // Whoever wins a race here is as new, so giving up loses nothing.
    for (let tries = 0; tries < MAX_TRIES; tries++) {
      const known = (await readRecord(ports, LATEST, key)) ?? NONE;
      const body = { ...known, version: known.version + 1, sort };
      if (
        known.sort >= sort ||
        (await ports.table.put({ key, body, schema: latestSchema, expiresAtMs: longExpiryMs(ports) }))
      )
        return;
    }
  };
  const sorts = named.flatMap(({ name, createdAtMs, id }): [string, string][] =>
    name ? [[name, sortOf(createdAtMs, id)]] : [],
  );
  await pMap(new Map(sorts), note, PARALLEL);
}

/** The ids that were given this name before `beforeMs`, newest first. Not each need have a record. */
export async function idsNamed(
  ports: Ports,
  kinds: readonly SubjectKind[],
  name: string,
  beforeMs?: number,
): Promise<string[]> {
  const before = beforeMs === undefined ? undefined : sortOf(beforeMs, '');
  const sorts = await Promise.all(
    kinds.flatMap((kind) => [
      entriesOf(ports, TERMS.name(kind, name), { before, limit: CANDIDATES }),
      readRecord(ports, LATEST, keyOf(kind, name)).then((latest) => latest?.sort ?? ''),
    ]),
  );
  const inTime = sorts.flat().filter((sort) => sort !== '' && (before === undefined || sort < before));
  return [
    ...new Set(
      inTime
        .sort()
        .reverse()
        .map((sort) => subjectOf(sort).id),
    ),
  ];
}
