import type { Job } from '../../client';
import { type JobPage, jobPageSchema, MAX_PAGE_JOBS } from '../../core/api/schemas';
import { JOB_STATUSES } from '../../core/records/job';
import type { Cli } from '../context';
import { duration, moment, plural, score, table } from '../output/format';
import { timesOf } from '../output/job-text';
import { UsageError } from '../process/failure';
import { DEFAULT_METRICS } from '../jobs/leaderboard';
import { hasStarted, take } from '../jobs/reference';

interface ListOptions {
  readonly status?: string;
  readonly group?: string;
  /** 0 for all. */
  readonly limit: number;
}

const HEADER = ['JOB', 'STATUS', 'CREATED', 'WAITED', 'TOOK', 'RESULT', 'NAME'];

function rowOf(job: Job): string[] {
  const { ranSeconds, waitedSeconds } = timesOf(job);
  const [metric] = Object.entries(job.metrics ?? {}).filter(([name]) => DEFAULT_METRICS.includes(name));
  return [
    job.id,
    job.status,
    moment(job.createdAt),
    duration(waitedSeconds),
    hasStarted(job) ? duration(ranSeconds) : '-',
    job.error?.code ?? (metric ? `${metric[0]} ${score(metric[1])}` : '-'),
    job.name ?? '',
  ];
}

export async function list(cli: Cli, options: ListOptions): Promise<void> {
  const status = JOB_STATUSES.find((known) => known === options.status);
  if (status !== options.status) throw new UsageError(`--status must be one of: ${JOB_STATUSES.join(', ')}.`);
  const { transport } = await cli.connect();
  const unlaunched: NonNullable<JobPage['unlaunched']> = [];
  async function* all(): AsyncGenerator<Job> {
    const query = { status, group: options.group, limit: MAX_PAGE_JOBS };
    for await (const page of transport.pages(jobPageSchema, '/v1/jobs', query)) {
      unlaunched.push(...(page.unlaunched ?? []));
      yield* page.jobs;
    }
  }
  const jobs = take(all(), options.limit || Infinity);
  await (cli.options.json
    ? cli.whileRead(cli.screen.printJsonList('jobs', jobs))
    : printTable(cli, jobs, options));
  for (const { groupId, count, status } of unlaunched) {
    const why = status === 'queued' ? 'yet to launch' : `${status} before being launched`;
    cli.note(`Not listed: ${plural(count, 'job')} of group ${groupId}, ${why}.`);
  }
}

async function printTable(cli: Cli, jobs: AsyncIterable<Job>, options: ListOptions): Promise<void> {
  const rows: string[][] = [];
  for await (const job of jobs) rows.push(rowOf(job));
  if (rows.length === 0) return cli.note('No jobs.');
  cli.report(undefined, table([HEADER, ...rows]));
  if (rows.length === options.limit) cli.note('There may be more: see all with --limit 0.', 'faint');
}
