/** Reads the jobs and groups that a list shows. */
import type { z } from 'zod';
import { queryOf } from '../../client/core/client';
import type { Query } from '../../client/core/transport';
import type { Group, Job, JobFilter } from '../../client/core/types';
import { groupPageSchema, jobPageSchema, MAX_PAGE_JOBS } from '../../core/api/schemas';
import { transportUntil } from '../api';
import { QUIET_MS } from '../use-live';

export type Row = Job | Group;

export const newestFirst = (a: Row, b: Row): number => (a.createdAt + a.id < b.createdAt + b.id ? 1 : -1);

/** An ordinary list can take one more, as where groups of parts are left out of it. */
const FREE_PAGES = 1;

interface Reading {
  readonly most: number;
  readonly signal: AbortSignal;
  /** The pages that had to be read after the first of each list. */
  furtherPages: number;
}

/** A page can be empty and still have a cursor, as where a search passes over thousands of newer jobs. */
async function newest<Page extends { cursor?: string }, Item>(
  reading: Reading,
  [schema, path, query]: [z.ZodType<Page>, string, Query],
  itemsOf: (page: Page) => Item[],
): Promise<Item[]> {
  const items: Item[] = [];
  const limit = Math.min(reading.most, MAX_PAGE_JOBS);
  for await (const page of transportUntil(reading.signal).pages(schema, path, { ...query, limit })) {
    if (items.push(...itemsOf(page)) >= reading.most) break;
    if (page.cursor) reading.furtherPages += 1;
  }
  return items;
}

/** A group is one row. Its jobs are listed only where they are asked for: by a whole name or id, a failure, a tag of their own, or their group. */
async function readRows(filter: JobFilter, reading: Reading): Promise<Row[]> {
  const { search, name, since, tags, status, code, like, group } = filter;
  const readJobs = (changes: JobFilter = {}) =>
    newest(reading, [jobPageSchema, '/v1/jobs', queryOf({ ...filter, ...changes })], (page) => page.jobs);
  if (group) return readJobs();
  const standalone = !search && !name && !code && !like;
  const [jobs, named, tagged, groups] = await Promise.all([
    readJobs({ standalone }),
    search && !name ? readJobs({ search: undefined, name: search }) : [],
    standalone && tags ? readJobs() : [],
    code || like
      ? []
      : newest(reading, [groupPageSchema, '/v1/groups', queryOf({ search, name, since, tags })], (page) =>
          page.groups.filter(
            ({ counts, partsOf }) => (!partsOf || !!search) && (!status || counts[status] > 0),
          ),
        ),
  ]);
  // A group that is listed stands for those of its jobs that share its name or its tags.
  const members = [...named, ...tagged].filter(
    (job) => job.groupId && !groups.some(({ id }) => id === job.groupId),
  );
  const rows = new Map([...jobs, ...members, ...groups].map((row) => [row.id, row]));
  return [...rows.values()].sort(newestFirst).slice(0, reading.most);
}

/** Gives the newest `most` rows at each call. Each page is paid for, so the more pages they took, the longer they are kept. */
export function rowReader(
  filterOf: () => JobFilter,
  most: number,
  signal: AbortSignal,
): () => Promise<Row[]> {
  let last: { rows: Row[]; untilMs: number } | undefined;
  return async () => {
    if (last && Date.now() < last.untilMs) return last.rows;
    const reading = { most, signal, furtherPages: 0 };
    const rows = await readRows(filterOf(), reading);
    last = { rows, untilMs: Date.now() + (reading.furtherPages - FREE_PAGES) * QUIET_MS };
    return rows;
  };
}
