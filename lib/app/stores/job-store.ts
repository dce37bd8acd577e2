/** Job records in the table, and their places in its two indexes. */
import pMap from 'p-map';
import type { Group } from '../../core/records/group';
import { spread } from '../../core/hash';
import { type Job, JOB_STATUSES, jobSchema, type JobStatus, type Urgency } from '../../core/records/job';
import { refuse } from '../../core/spec/refusal';
import { chunks, groupBy, PARALLEL } from '../collections';
import { counterChange, counterKey } from './group-store';
import { addEntries, sortOf, TERMS } from './index-store';
import { spareOf, standInJob, withoutNullMetrics } from './job-salvage';
import { type Ports, Rejected, type Row } from '../ports';
import { expiryMs } from './retention';
import { readRecords, type RecordKind } from './unreadable';

/** An index partition takes 1,000 writes a second, and a launch at full speed needs about 1,500. */
const SHARDS = [0, 1, 2, 3];
/** Well inside a transaction's 100 items and, for all but the largest records, its 4 MB. */
const JOBS_PER_TRANSACTION = 25;

const PREFIX = 'job#';
const keyOf = (id: string): string => PREFIX + id;
export const jobIdOf = (key: string): string => key.slice(PREFIX.length);
export const duePartitions = (urgency: Urgency): string[] => SHARDS.map((shard) => `${urgency}#${shard}`);

const JOBS: RecordKind<Job> = {
  schema: jobSchema,
  repair: withoutNullMetrics,
  standIn: (row, reason, nowMs) => standInJob(jobIdOf(row.key), row, reason, nowMs),
};

function rowOf(ports: Ports, job: Job): Row {
  const shard = spread(job.id, SHARDS.length);
  return {
    key: keyOf(job.id),
    body: job,
    schema: jobSchema,
    spare: spareOf(job),
    list: { partition: `${job.status}#${shard}`, sort: sortOf(job.createdAtMs, job.id) },
    due: job.due && { partition: `${job.due.urgency}#${shard}`, atMs: job.due.atMs },
    expiresAtMs: job.due ? undefined : expiryMs(ports, job.endedAtMs),
  };
}

export async function loadJobs(ports: Ports, ids: readonly string[]): Promise<Map<string, Job>> {
  const jobs = await readRecords(ports, JOBS, ids.map(keyOf));
  return new Map([...jobs.values()].map((job) => [job.id, job]));
}

export async function loadJob(ports: Ports, id: string): Promise<Job | undefined> {
  return (await loadJobs(ports, [id])).get(id);
}

/** False where the job exists already. */
export async function createJob(ports: Ports, job: Job): Promise<boolean> {
  const { name } = job.spec;
  await addEntries(ports, job, [
    ...(name ? [TERMS.name('job', name)] : []),
    ...(job.awaiting ?? []).map(TERMS.waitsFor),
  ]);
  return ports.table.put(rowOf(ports, job));
}

export interface Change {
  readonly before: Job;
  readonly after: Job;
}

export type Saving = 'stored' | 'stale' | { error: unknown };

/** Stores each job over the version that it was decided from. A group's counts change in the same transaction. */
export async function saveJobs(ports: Ports, changes: readonly Change[]): Promise<Map<string, Saving>> {
  const results = new Map<string, Saving>();
  const byCounter = groupBy(changes, ({ before, after }) =>
    after.group && after.status !== before.status ? counterKey(after.group.id, after.group.index) : undefined,
  );
  const writes = [...byCounter].flatMap(([counter, same]) =>
    counter ? [{ counter, same }] : same.map((change) => ({ counter, same: [change] })),
  );
  const save = async (chunk: readonly Change[], counter?: string): Promise<void> => {
    try {
      const stored = await write(ports, chunk, counter);
      for (const { after } of chunk) results.set(after.id, stored.has(after.id) ? 'stored' : 'stale');
    } catch (error) {
      // One record that cannot be stored must not hold up the others in its transaction.
      if (error instanceof Rejected && chunk.length > 1) for (const one of chunk) await save([one], counter);
      else for (const { after } of chunk) results.set(after.id, { error });
    }
  };
  await pMap(
    writes,
    async ({ counter, same }) => {
      // One after the other: transactions on one counter would cancel each other.
      for (const chunk of chunks(same, JOBS_PER_TRANSACTION)) await save(chunk, counter);
    },
    PARALLEL,
  );
  return results;
}

/** Returns the ids that were stored. */
async function write(ports: Ports, changes: readonly Change[], counter?: string): Promise<Set<string>> {
  let rest = changes;
  while (rest.length > 0) {
    const rows = rest.map(({ after }) => rowOf(ports, after));
    const moves = rest.map(({ before, after }) => ({ from: before.status, to: after.status }));
    const stale = counter
      ? await ports.table.putCounted(rows, counterChange(ports, counter, moves))
      : await staleAfterPut(ports, rows);
    if (stale.length === 0) break;
    rest = rest.filter(({ after }) => !stale.includes(keyOf(after.id)));
  }
  return new Set(rest.map(({ after }) => after.id));
}

const staleAfterPut = async (ports: Ports, [row]: readonly Row[]): Promise<string[]> =>
  !row || (await ports.table.put(row)) ? [] : [row.key];

export interface JobQuery {
  readonly status?: JobStatus;
  readonly group?: Group;
  readonly cursor?: string;
  readonly limit: number;
}

/** Newest first. The index may lag a moment, so a page can be shorter than `limit` and still have a cursor. */
export async function listJobs(ports: Ports, query: JobQuery): Promise<{ jobs: Job[]; cursor?: string }> {
  const { status, group, cursor, limit } = query;
  const prefix = group && sortOf(group.createdAtMs, `${group.id}-`);
  if (cursor !== undefined && !(/^\d{14}\.[\w-]{1,64}$/.test(cursor) && cursor.startsWith(prefix ?? ''))) {
    refuse('cursor', 'is not one that this list gave out');
  }
  const partitions = (status ? [status] : JOB_STATUSES).flatMap((one) =>
    SHARDS.map((shard) => `${one}#${shard}`),
  );
  const pages = await Promise.all(
    partitions.map((partition) => ports.table.list({ partition, prefix, before: cursor, limit: limit + 1 })),
  );
  // A job that is changing its status can stand in two partitions at once.
  const entries = [...new Map(pages.flat().map((entry) => [entry.sort, entry])).values()];
  const page = entries.sort((a, b) => (a.sort < b.sort ? 1 : -1)).slice(0, limit);
  const ids = page.map((entry) => jobIdOf(entry.key));
  const found = await loadJobs(ports, ids);
  return {
    jobs: ids.flatMap((id) => found.get(id) ?? []).filter((job) => !status || job.status === status),
    cursor: entries.length > limit ? page.at(-1)?.sort : undefined,
  };
}
