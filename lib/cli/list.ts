import type { Job } from '../client';
import { JOB_STATUSES } from '../core/job';
import type { Cli } from './context';
import { duration, moment, score, table } from './output/format';
import { secondsBetween } from './output/job-text';
import { UsageError } from './support/failure';
import { take } from './support/subject';

interface ListOptions {
  readonly status?: string;
  readonly group?: string;
  /** 0 for all. */
  readonly limit: number;
}

const HEADER = ['JOB', 'STATUS', 'CREATED', 'TOOK', 'RESULT', 'NAME'];

function rowOf(job: Job): string[] {
  const accuracy = job.metrics?.accuracy;
  return [
    job.id,
    job.status,
    moment(job.createdAt),
    job.endedAt ? duration(secondsBetween(job.createdAt, job.endedAt)) : '-',
    job.error?.code ?? (accuracy === undefined ? '-' : `accuracy ${score(accuracy)}`),
    job.name ?? '',
  ];
}

export async function list(cli: Cli, options: ListOptions): Promise<void> {
  const status = JOB_STATUSES.find((known) => known === options.status);
  if (status !== options.status) throw new UsageError(`--status must be one of: ${JOB_STATUSES.join(', ')}.`);
  const { client } = await cli.connect();
  const jobs = take(client.listJobs({ status, group: options.group }), options.limit || Infinity);
  if (cli.options.json) return cli.screen.printJsonList('jobs', jobs);

  const rows: string[][] = [];
  for await (const job of jobs) rows.push(rowOf(job));
  if (rows.length === 0) return cli.note('No jobs.');
  cli.report(undefined, table([HEADER, ...rows]));
  if (rows.length === options.limit) cli.note('There may be more: see all with --limit 0.', 'faint');
}
