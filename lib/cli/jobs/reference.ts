/** What a word on the command line refers to. */
import type { CatherdClient, Group, Job } from '../../client';
import { isGroupId, isJobId } from '../../core/records/ids';
import { isFinal } from '../../core/records/job';
import { quote } from '../../core/spec/refusal';
import { EXIT, type ExitCode, UsageError } from '../process/failure';

/** Names have no index, so only this many of the newest jobs are searched. */
const NAME_SEARCH_JOBS = 500;

export const isGroup = (subject: Job | Group): subject is Group => 'counts' in subject;
export const hasStarted = ({ attempts }: Job): boolean => attempts.some(({ startedAt }) => startedAt);

export async function* take<T>(items: AsyncIterable<T>, limit: number): AsyncGenerator<T> {
  let taken = 0;
  for await (const item of items) {
    yield item;
    if (++taken >= limit) return;
  }
}

/** A name means the one unfinished job that has it, or else the newest. */
export async function jobIdOf(client: CatherdClient, reference: string): Promise<string> {
  if (isJobId(reference)) return reference;
  if (isGroupId(reference))
    throw new UsageError(`${reference} is a group, and this takes one job.`, [
      `See its jobs with: catherd list --group ${reference}`,
    ]);
  const named: Job[] = [];
  for await (const job of take(client.listJobs(), NAME_SEARCH_JOBS))
    if (job.name === reference) named.push(job);
  const unfinished = named.filter(({ status }) => !isFinal(status)).map(({ id }) => id);
  if (unfinished.length > 1)
    throw new UsageError(
      `Several unfinished jobs are named ${quote(reference)}. Give an id:`,
      unfinished.slice(0, 10),
    );
  const id = unfinished[0] ?? named[0]?.id;
  if (id !== undefined) return id;
  throw new UsageError(
    `${quote(reference)} is no id, and none of the newest ${NAME_SEARCH_JOBS} jobs has that name.`,
  );
}

/** The exit code for a job or a group that has ended. */
export function exitCodeOf(subject: Job | Group): ExitCode {
  if (!isGroup(subject)) return subject.status === 'succeeded' ? EXIT.done : EXIT.failed;
  if (subject.status === 'rejected') return EXIT.usage;
  return subject.counts.succeeded === subject.total ? EXIT.done : EXIT.failed;
}
