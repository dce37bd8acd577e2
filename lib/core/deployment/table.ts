/** The table's attributes and indexes. */

/** Both indexes project keys only. `due.sort` and `expiresAt` are numbers; the rest are strings. */
export const TABLE = {
  key: 'pk',
  expiresAt: 'expiresAt',
  due: { index: 'due', partition: 'duePartition', sort: 'dueAtMs' },
  list: { index: 'list', partition: 'listPartition', sort: 'listSort' },
} as const;

/** Of the keys of index entries, which are the only rows that every function may delete. */
export const ENTRY_PREFIX = 'entry#';

/** How a call to the table is repeated after a throttle or a conflict. `chance` is in [0, 1). */
export const TABLE_TRIES = 16;
export const tableBackoffMs = (tries: number, chance: number): number =>
  chance * Math.min(600, 25 * 2 ** tries);
