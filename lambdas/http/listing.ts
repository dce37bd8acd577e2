import { z } from 'zod';
import type { Table } from '../control/ports';
import { decodeCursor, encodeCursor } from './cursor';

/** Sorts by age. The id keeps apart two rows of one millisecond. */
export const sortKey = (createdAtMs: number, id: string): string =>
  `${String(createdAtMs).padStart(15, '0')}#${id}`;

/** One page of a partition of the list index, newest first. Rows that have gone meanwhile are left out. */
export async function listRows<T>(
  table: Table,
  schema: z.ZodType<T>,
  { partition, limit, cursor }: { partition: string; limit: number; cursor?: string },
): Promise<{ rows: T[]; cursor?: string }> {
  const before = cursor === undefined ? undefined : decodeCursor(z.string().min(1).max(100), cursor);
  const entries = await table.list({ partition, before, limit: limit + 1 });
  const page = entries.slice(0, limit);
  const found = await table.get(
    page.map(({ key }) => key),
    schema,
  );
  return {
    rows: page.flatMap(({ key }) => found.get(key) ?? []),
    cursor: entries.length > limit ? encodeCursor(page.at(-1)?.sort) : undefined,
  };
}
