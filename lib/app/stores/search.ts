/**
 * Lists jobs and groups, newest first. The narrowest filter picks the part of the index to read, and the others are
 * checked on the records. One call reads a bounded number, so a page can be short, or empty, and still have a cursor.
 */
import { asId, searchFor } from '../../core/api/filter-text';
import { errorOf, haveOneCause } from '../../core/diagnosis/cause';
import { type Group, parseMemberId } from '../../core/records/group';
import { isGroupId, isJobId } from '../../core/records/ids';
import { type Job, JOB_STATUSES, type JobError, type JobStatus } from '../../core/records/job';
import { refuse } from '../../core/spec/refusal';
import type { Ports } from '../ports';
import { loadGroup, loadGroups } from './group-store';
import { type Labels, partitionOf, sortOf, type Subject, subjectOf, type Tag, TERMS } from './index-store';
import { loadJob, loadJobs, statusPartitions } from './job-store';

const MAX_ROUNDS = 5;
/** Of the rounds after the first, which show that most records do not match. */
const MIN_ROUND_ENTRIES = 100;
/** No index holds the parts of names, so a search has more records to pass over. */
const SEARCH_ROUND_ENTRIES = 400;

export interface Query {
  readonly name?: string;
  /** Part of a name or of an id. Only a whole id, or `group`, makes it find the jobs of a group. */
  readonly search?: string;
  /** All must match. */
  readonly tags?: readonly Tag[];
  readonly sinceMs?: number;
  readonly cursor?: string;
  readonly limit: number;
}

export interface JobQuery extends Query {
  readonly status?: JobStatus;
  readonly group?: Group;
  readonly code?: string;
  /** Only jobs that failed for the same cause as this. */
  readonly like?: JobError;
  readonly standalone?: boolean;
}

interface Source<T> {
  readonly partitions: readonly string[];
  readonly prefix?: string;
  /** The records among these that match. */
  readonly load: (ids: string[]) => Promise<Map<string, T>>;
  /** The cursor that goes on after an entry. */
  readonly after?: (sort: string) => string;
}

interface Page<T> {
  readonly found: T[];
  readonly cursor?: string;
}

/** The start of the sort keys of a group's jobs, and so the cursor that passes over them all. */
export const membersPrefix = (createdAtMs: number, groupId: string): string =>
  sortOf(createdAtMs, `${groupId}-`);

function afterGroup(sort: string): string {
  const { id, createdAtMs } = subjectOf(sort);
  const member = parseMemberId(id);
  return member ? membersPrefix(createdAtMs, member.groupId) : sort;
}

async function readPage<T>(
  ports: Ports,
  { partitions, prefix, load, after = (sort) => sort }: Source<T>,
  { cursor, limit, search, sinceMs = 0 }: Query,
): Promise<Page<T>> {
  if (cursor !== undefined && !(/^\d{14}\.[\w-]{1,64}$/.test(cursor) && cursor.startsWith(prefix ?? '')))
    refuse('cursor', 'is not one that this list gave out');
  const oldest = sortOf(Math.max(0, sinceMs), '');
  const found: T[] = [];
  let before = cursor;
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const size = round === 0 ? limit : Math.max(limit, search ? SEARCH_ROUND_ENTRIES : MIN_ROUND_ENTRIES);
    const pages = await Promise.all(
      partitions.map((partition) => ports.table.list({ partition, prefix, before, limit: size + 1 })),
    );
    // A job that is changing its status can stand in two partitions at once.
    const sorts = [...new Set(pages.flat().map(({ sort }) => sort))].filter((sort) => sort >= oldest);
    const page = sorts.sort().reverse().slice(0, size);
    const records = await load(page.map((sort) => subjectOf(sort).id));
    for (const [i, sort] of page.entries()) {
      const record = records.get(subjectOf(sort).id);
      before = after(sort);
      if (record && found.push(record) === limit && i + 1 < sorts.length) return { found, cursor: before };
    }
    if (sorts.length <= size) return { found };
  }
  return { found, cursor: before };
}

/** What has the whole id that is searched for. A name can look like an id, so only a record settles it. */
async function identified(ports: Ports, { search = '', cursor }: Query): Promise<Subject | undefined> {
  const id = asId(search);
  if (cursor !== undefined) return undefined;
  return isJobId(id) ? loadJob(ports, id) : isGroupId(id) ? loadGroup(ports, id) : undefined;
}

/** The page of a search for a whole id, which needs no index. */
async function readOne<T>(
  { load, prefix = '' }: Source<T>,
  { id, createdAtMs }: Subject,
  { sinceMs = 0 }: Query,
): Promise<Page<T>> {
  const isListed = createdAtMs >= sinceMs && sortOf(createdAtMs, id).startsWith(prefix);
  return { found: isListed ? [...(await load([id])).values()] : [] };
}

const hasLabels = ({ name, tags }: Labels, query: Query): boolean =>
  (query.name === undefined || name === query.name) &&
  (query.tags ?? []).every(([key, value]) => tags?.[key] === value);

const matching = <T>(records: Map<string, T>, matches: (record: T) => boolean): Map<string, T> =>
  new Map([...records].filter(([, record]) => matches(record)));

function jobPartitions({
  name,
  like,
  code = like?.code,
  tags: [tag] = [],
  standalone,
  status,
  group,
}: JobQuery): string[] {
  if (name !== undefined) return [partitionOf(TERMS.name('job', name))];
  if (code !== undefined) return [partitionOf(TERMS.code(code))];
  if (tag) return [partitionOf(TERMS.tag('job', tag))];
  if (standalone && !status) return [partitionOf(TERMS.standalone)];
  return (status ? [status] : JOB_STATUSES).flatMap((one) => statusPartitions(one, !!group?.partsOf));
}

export async function listJobs(ports: Ports, query: JobQuery): Promise<{ jobs: Job[]; cursor?: string }> {
  const { status, code, like, group, search } = query;
  if (group && query.standalone) return { jobs: [] };
  const one = await identified(ports, query);
  const standalone = query.standalone || (!!search && !group && !one);
  const isFound = searchFor(search ?? '');
  const matches = (job: Job): boolean =>
    hasLabels(job.spec, query) &&
    (!search || isFound(job.id, job.spec.name ?? job.part?.place)) &&
    (!job.part || !!group || !!one) &&
    (!status || job.status === status) &&
    (code === undefined || job.error?.code === code) &&
    (!like || haveOneCause(errorOf(job), like));
  const source: Source<Job> = {
    partitions: jobPartitions({ ...query, standalone }),
    prefix: group && membersPrefix(group.createdAtMs, group.id),
    load: async (ids) =>
      matching(await loadJobs(ports, standalone ? ids.filter((id) => !parseMemberId(id)) : ids), matches),
    after: standalone ? afterGroup : undefined,
  };
  const { found, cursor } = await (one ? readOne(source, one, query) : readPage(ports, source, query));
  return { jobs: found, cursor };
}

export async function listGroups(ports: Ports, query: Query): Promise<{ groups: Group[]; cursor?: string }> {
  const { name, tags: [tag] = [] } = query;
  const term = name !== undefined ? TERMS.name('group', name) : tag ? TERMS.tag('group', tag) : TERMS.groups;
  const one = await identified(ports, query);
  const isFound = searchFor(query.search ?? '');
  const matches = (group: Group): boolean => hasLabels(group, query) && isFound(group.id, group.name);
  const source: Source<Group> = {
    partitions: [partitionOf(term)],
    load: async (ids) => matching(await loadGroups(ports, ids), matches),
  };
  const { found, cursor } = await (one ? readOne(source, one, query) : readPage(ports, source, query));
  return { groups: found, cursor };
}
