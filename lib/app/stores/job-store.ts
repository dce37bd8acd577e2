/** Job records in the table, and their places in its two indexes. */
import pMap from 'p-map';
import { spread } from '../../core/hash';
import {
  fromStored,
  type Job,
  jobSchema,
  type JobStatus,
  type StoredJob,
  toStored,
  type Urgency,
} from '../../core/records/job';
import { groupBy } from '../../core/group-by';
import { chunks, PARALLEL } from '../collections';
import { type Change, counterChange, counterOf } from './group-store';
import { addEntries, sortOf, TERMS, termsOf } from './index-store';
import { backupOf, standInJob } from './job-salvage';
import { withoutNullMetrics } from '../migrations/null-metrics';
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
/** Parts stand apart, so that only the list of their own group meets them. */
const statusPartition = (status: JobStatus, isPart: boolean, shard: number): string =>
  `${status}#${isPart ? 'parts#' : ''}${shard}`;
export const statusPartitions = (status: JobStatus, ofParts = false): string[] =>
  SHARDS.map((shard) => statusPartition(status, ofParts, shard));

const JOBS: RecordKind<StoredJob> = {
  schema: jobSchema,
  migrate: withoutNullMetrics,
  standIn: (row, reason, nowMs) => standInJob(jobIdOf(row.key), row, reason, nowMs),
};

function rowOf(ports: Ports, job: Job): Row {
  const shard = spread(job.id, SHARDS.length);
  return {
    key: keyOf(job.id),
    body: toStored(job),
    schema: jobSchema,
    backup: backupOf(job),
    list: {
      partition: statusPartition(job.status, !!job.part, shard),
      sort: sortOf(job.createdAtMs, job.id),
    },
    due: job.due && { partition: `${job.due.urgency}#${shard}`, atMs: job.due.atMs },
    expiresAtMs: job.due ? undefined : expiryMs(ports, job.endedAtMs),
  };
}

export async function loadJobs(ports: Ports, ids: readonly string[]): Promise<Map<string, Job>> {
  const jobs = await readRecords(ports, JOBS, ids.map(keyOf));
  return new Map([...jobs.values()].map((job) => [job.id, fromStored(job)]));
}

export async function loadJob(ports: Ports, id: string): Promise<Job | undefined> {
  return (await loadJobs(ports, [id])).get(id);
}

/** Makes the job one that filters find. Doing it again does no harm. */
export const indexJob = (ports: Ports, job: Job): Promise<void> =>
  addEntries(ports, job, [
    ...termsOf('job', job.spec),
    ...(job.group ? [] : [TERMS.standalone]),
    ...(job.error ? [TERMS.code(job.error.code)] : []),
    ...(job.awaiting ?? []).map(TERMS.waitsFor),
    ...(job.awaiting ?? []).filter((id) => !job.group || !id.startsWith(job.group.id)).map(TERMS.follows),
  ]);

/** False where the job exists already. */
export async function createJob(ports: Ports, job: Job): Promise<boolean> {
  await indexJob(ports, job);
  return ports.table.put(rowOf(ports, job));
}

export type Saving = 'stored' | 'stale' | { error: unknown };

/** Stores each job over the version that it was decided from. A group's counts and spending change in the same transaction. */
export async function saveJobs(ports: Ports, changes: readonly Change[]): Promise<Map<string, Saving>> {
  const results = new Map<string, Saving>();
  const byCounter = groupBy(changes, counterOf);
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
  const failures = changes.flatMap(({ before, after }) =>
    after.error && !before.error ? [{ job: after, term: TERMS.code(after.error.code) }] : [],
  );
  if (failures.length > 0) await Promise.all(failures.map(({ job, term }) => addEntries(ports, job, [term])));
  let rest = changes;
  while (rest.length > 0) {
    const rows = rest.map(({ after }) => rowOf(ports, after));
    const stale = counter
      ? await ports.table.putCounted(rows, counterChange(ports, counter, rest))
      : await staleAfterPut(ports, rows);
    if (stale.length === 0) break;
    rest = rest.filter(({ after }) => !stale.includes(keyOf(after.id)));
  }
  return new Set(rest.map(({ after }) => after.id));
}

const staleAfterPut = async (ports: Ports, [row]: readonly Row[]): Promise<string[]> =>
  !row || (await ports.table.put(row)) ? [] : [row.key];
