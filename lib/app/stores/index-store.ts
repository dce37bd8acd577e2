/**
 * Files jobs and groups under terms, such as a name, so that they are found without a scan. Each entry is a tiny
 * row of its own in the list index. It is written before its record, and may outlive it.
 */
import pMap from 'p-map';
import { z } from 'zod';
import { ENTRY_PREFIX } from '../../core/deployment/table';
import { PARALLEL } from '../collections';
import { sha256 } from '../digest';
import type { Ports } from '../ports';
import { longExpiryMs } from './retention';

const entrySchema = z.object({ format: z.literal(1), version: z.int() });
const BODY: z.infer<typeof entrySchema> = { format: 1, version: 1 };

export interface Subject {
  readonly id: string;
  readonly createdAtMs: number;
}

export type SubjectKind = 'job' | 'group';

export type Tag = readonly [key: string, value: string];

/** What a user can call a job or a group by. */
export interface Labels {
  readonly name?: string;
  readonly tags?: Readonly<Record<string, string>>;
}

/** Users' text is hashed, since a key has a limited length. */
const hashOf = (text: string): string => sha256(text).slice(0, 32);

export const TERMS = {
  groups: 'groups',
  standalone: 'standalone',
  name: (kind: SubjectKind, name: string): string => `${kind}-name#${hashOf(name)}`,
  tag: (kind: SubjectKind, [key, value]: Tag): string => `${kind}-tag#${hashOf(`${key}=${value}`)}`,
  code: (code: string): string => `code#${hashOf(code)}`,
  waitsFor: (id: string): string => `waits#${id}`,
  /** Unlike `waitsFor` it stays, and leaves out the jobs of the same group. */
  follows: (id: string): string => `follows#${id}`,
};

export const termsOf = (kind: SubjectKind, { name, tags = {} }: Labels): string[] => [
  ...(name ? [TERMS.name(kind, name)] : []),
  ...Object.entries(tags).map((tag) => TERMS.tag(kind, tag)),
];

export const partitionOf = (term: string): string => ENTRY_PREFIX + term;

/** Sorts by age. A group's jobs share its creation time, so that they lie together. */
export const sortOf = (createdAtMs: number, id: string): string =>
  `${String(Math.floor(createdAtMs)).padStart(14, '0')}.${id}`;

export const subjectOf = (sort: string): Subject => ({
  id: sort.slice(15),
  createdAtMs: Number(sort.slice(0, 14)),
});

const keyOf = (term: string, id: string): string => `${ENTRY_PREFIX}${term}#${id}`;

/** Adding one twice does no harm. */
export async function addEntries(
  ports: Ports,
  { id, createdAtMs }: Subject,
  terms: readonly string[],
): Promise<void> {
  const add = (term: string): Promise<boolean> =>
    ports.table.put({
      key: keyOf(term, id),
      body: BODY,
      schema: entrySchema,
      list: { partition: partitionOf(term), sort: sortOf(createdAtMs, id) },
      expiresAtMs: longExpiryMs(ports),
    });
  await pMap(terms, add, PARALLEL);
}

export const removeEntry = (ports: Ports, term: string, id: string): Promise<void> =>
  ports.table.remove(keyOf(term, id));

/** Their sort keys, newest first. May lag a moment behind writes. */
export async function entriesOf(
  ports: Ports,
  term: string,
  page: { before?: string; limit: number },
): Promise<string[]> {
  const entries = await ports.table.list({ partition: partitionOf(term), ...page });
  return entries.map(({ sort }) => sort);
}
