import { z } from 'zod';
import type { Ports, Row } from '../app/ports';
import { readRecords } from '../app/stores/unreadable';
import { decodeCursor, encodeCursor } from './cursor';

/** Sorts by age. The id keeps apart two rows of one millisecond. */
export const sortKey = (createdAtMs: number, id: string): string =>
  `${String(createdAtMs).padStart(15, '0')}#${id}`;

/** One page of a partition of the list index, newest first. Rows that have gone meanwhile, or are unreadable, are left out. */
export async function listRows<T extends Row['body']>(
  ports: Ports,
  schema: z.ZodType<T>,
  { partition, limit, cursor }: { partition: string; limit: number; cursor?: string },
): Promise<{ rows: T[]; cursor?: string }> {
  const before = cursor === undefined ? undefined : decodeCursor(z.string().min(1).max(100), cursor);
  const entries = await ports.table.list({ partition, before, limit: limit + 1 });
  const page = entries.slice(0, limit);
  const found = await readRecords(
    ports,
    { schema },
    page.map(({ key }) => key),
  );
  return {
    rows: page.flatMap(({ key }) => found.get(key) ?? []),
    cursor: entries.length > limit ? encodeCursor(page.at(-1)?.sort) : undefined,
  };
}
