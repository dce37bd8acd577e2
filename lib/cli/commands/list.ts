import type { CatherdClient, Group, GroupFilter, Job, JobFilter } from '../../client';
import { queryOf } from '../../client/core/client';
import { take } from '../../client/core/sequences';
import { parseSince, parseTag, SINCE_FORMS } from '../../core/api/filter-text';
import { type JobPage, jobPageSchema } from '../../core/api/schemas';
import { JOB_STATUSES } from '../../core/records/job';
import { quote } from '../../core/spec/refusal';
import type { Cli } from '../context';
import { groupIdOf, jobIdOf } from '../input/reference';
import { count, duration, moment, plural, table } from '../../display/format';
import { elapsedSeconds } from '../../display/group';
import { hasStarted, timesOf } from '../../display/job';
import { costText, resultOf } from '../../display/result';
import { UsageError } from '../process/failure';

interface ListOptions {
  readonly groups?: boolean;
  readonly status?: string;
  readonly group?: string;
  readonly standalone?: boolean;
  readonly search?: string;
  readonly name?: string;
  readonly since?: string;
  readonly tag?: string[];
  readonly code?: string;
  readonly like?: string;
  /** 0 for all. */
  readonly limit: number;
}

interface Listing<T> {
  readonly key: 'jobs' | 'groups';
  readonly header: string[];
  readonly rowOf: (item: T) => string[];
}

const JOBS: Listing<Job> = {
  key: 'jobs',
  header: ['JOB', 'STATUS', 'CREATED', 'WAITED', 'TOOK', 'RESULT', 'NAME'],
  rowOf(job) {
    const { ranSeconds, waitedSeconds } = timesOf(job);
    const took = hasStarted(job) ? duration(ranSeconds) : '-';
    return [
      job.id,
      job.status,
      moment(job.createdAt),
      duration(waitedSeconds),
      took,
      resultOf(job) ?? '-',
      job.name ?? job.place ?? '',
    ];
  },
};

const GROUPS: Listing<Group> = {
  key: 'groups',
  header: ['GROUP', 'STATUS', 'CREATED', 'TOOK', 'COST', 'JOBS', 'SUCCEEDED', 'FAILED', 'NAME'],
  rowOf(group) {
    const { id, status, createdAt, total, counts, name = '', partsOf } = group;
    const seconds = elapsedSeconds(group);
    return [
      id,
      status,
      moment(createdAt),
      seconds === undefined ? '-' : duration(seconds),
      costText(group) ?? '-',
      ...[total, counts.succeeded, counts.failed].map(count),
      partsOf ? `(parts of ${partsOf})` : name,
    ];
  },
};

function filterOf({ search, name, since: given, tag = [] }: ListOptions): GroupFilter {
  const since = given === undefined ? undefined : parseSince(given, Date.now());
  if (given !== undefined && !since) throw new UsageError(`--since must be ${SINCE_FORMS}.`);
  const tags = new Map<string, string>();
  for (const text of tag) {
    const pair = parseTag(text);
    if (!pair) throw new UsageError(`--tag must be KEY=VALUE, and is ${quote(text)}.`);
    if (tags.has(pair[0]))
      throw new UsageError(`--tag names ${quote(pair[0])} twice, and all tags must match.`);
    tags.set(...pair);
  }
  return { search: search?.trim() || undefined, name, since, tags: Object.fromEntries(tags) };
}

/** False where there was nothing to print. */
async function printTable<T>(
  cli: Cli,
  { header, rowOf }: Listing<T>,
  all: AsyncIterable<T>,
  limit: number,
  title: string[] = [],
): Promise<boolean> {
  const rows: string[][] = [];
  for await (const item of take(all, limit || Infinity)) rows.push(rowOf(item));
  if (rows.length === 0) return false;
  cli.report(undefined, [...title, ...table([header, ...rows])]);
  if (rows.length === limit) cli.note('There may be more: see all with --limit 0.', 'faint');
  return true;
}

async function print<T>(cli: Cli, listing: Listing<T>, all: AsyncIterable<T>, limit: number): Promise<void> {
  const { key } = listing;
  if (cli.options.json) return cli.whileRead(cli.screen.printJsonList(key, take(all, limit || Infinity)));
  if (!(await printTable(cli, listing, all, limit))) cli.note(`No ${key}.`);
}

/** Whoever searches may not know whether the name is that of a job, of a group, or of a step in a chain. */
async function printFinds(cli: Cli, client: CatherdClient, filter: JobFilter, limit: number): Promise<void> {
  const { search, name, since, tags, status, code, like } = filter;
  async function* members(): AsyncGenerator<Job> {
    for await (const job of client.listJobs({ ...filter, name: search, search: undefined }))
      if (job.groupId) yield job;
  }
  async function* groups(): AsyncGenerator<Group> {
    for await (const group of client.listGroups({ search, name, since, tags }))
      if (!status || group.counts[status] > 0) yield group;
  }
  const printed = [
    await printTable(cli, JOBS, client.listJobs(filter), limit),
    !name && (await printTable(cli, JOBS, members(), limit, ['', 'Jobs of this very name in groups'])),
    !code && !like && (await printTable(cli, GROUPS, groups(), limit, ['', 'Groups'])),
  ];
  if (!printed.includes(true))
    cli.note('Nothing matches. A job inside a group is found by its whole name or id, or with --group.');
}

export async function list(cli: Cli, options: ListOptions): Promise<void> {
  const { code, standalone, limit } = options;
  const status = JOB_STATUSES.find((known) => known === options.status);
  if (status !== options.status) throw new UsageError(`--status must be one of: ${JOB_STATUSES.join(', ')}.`);
  const filter = filterOf(options);
  const { client, transport } = await cli.connect();
  if (options.groups) return print(cli, GROUPS, client.listGroups(filter), limit);

  const group = options.group === undefined ? undefined : await groupIdOf(client, options.group);
  const like = options.like === undefined ? undefined : await jobIdOf(client, options.like);
  if (filter.search && !group && !standalone && !cli.options.json)
    return printFinds(cli, client, { ...filter, status, code, like }, limit);
  const unlaunched: NonNullable<JobPage['unlaunched']> = [];
  async function* all(): AsyncGenerator<Job> {
    const query = queryOf({ ...filter, status, group, code, like, standalone });
    for await (const page of transport.pages(jobPageSchema, '/v1/jobs', query)) {
      unlaunched.push(...(page.unlaunched ?? []));
      yield* page.jobs;
    }
  }
  await print(cli, JOBS, all(), limit);
  for (const { groupId, count, status } of unlaunched) {
    const why = status === 'queued' ? 'yet to launch' : `${status} before being launched`;
    cli.note(`Not listed: ${plural(count, 'job')} of group ${groupId}, ${why}.`);
  }
}
