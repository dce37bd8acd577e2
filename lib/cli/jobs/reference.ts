/** What a word on the command line refers to. */
import type { CatherdClient, Group, Job } from '../../client';
import { collect } from '../../client/core/sequences';
import { isGroupId, isJobId } from '../../core/records/ids';
import { isFinal } from '../../core/records/job';
import { quote } from '../../core/spec/refusal';
import { EXIT, type ExitCode, UsageError } from '../process/failure';

/** Of the jobs that have one name, these newest are searched for unfinished ones. */
const NAME_SEARCH_JOBS = 500;

export const isGroup = (subject: Job | Group): subject is Group => 'counts' in subject;
export const hasStarted = ({ attempts }: Job): boolean => attempts.some(({ startedAt }) => startedAt);

/** A name means the one unfinished job that has it, or else the newest. */
async function jobNamed(client: CatherdClient, name: string): Promise<Job | undefined> {
  const named = name === '' ? [] : await collect(client.listJobs({ name }), NAME_SEARCH_JOBS);
  const unfinished = named.filter(({ status }) => !isFinal(status));
  if (unfinished.length > 1)
    throw new UsageError(
      `Several unfinished jobs are named ${quote(name)}. Give an id:`,
      unfinished.slice(0, 10).map(({ id }) => id),
    );
  return unfinished[0] ?? named[0];
}

const groupNamed = async (client: CatherdClient, name: string): Promise<Group | undefined> =>
  name === '' ? undefined : (await collect(client.listGroups({ name }), 1))[0];

function unknown(reference: string, kind: string): never {
  throw new UsageError(`No ${kind} has the id or name ${quote(reference)}.`);
}

/** The id of a job or a group. Where both have the name, it means the job. */
export async function idOf(client: CatherdClient, reference: string): Promise<string> {
  if (isJobId(reference) || isGroupId(reference)) return reference;
  const subject = (await jobNamed(client, reference)) ?? (await groupNamed(client, reference));
  return subject?.id ?? unknown(reference, 'job or group');
}

export async function jobIdOf(client: CatherdClient, reference: string): Promise<string> {
  const id = await idOf(client, reference);
  if (!isGroupId(id)) return id;
  throw new UsageError(`${id} is a group, and this takes one job.`, [
    `See its jobs with: catherd list --group ${id}`,
  ]);
}

/** A name means the newest group that has it. */
export async function groupIdOf(client: CatherdClient, reference: string): Promise<string> {
  if (isGroupId(reference)) return reference;
  if (isJobId(reference)) throw new UsageError(`${reference} is one job, and this takes a group.`);
  return (await groupNamed(client, reference))?.id ?? unknown(reference, 'group');
}

/** The exit code for a job or a group that has ended. */
export function exitCodeOf(subject: Job | Group): ExitCode {
  if (!isGroup(subject)) return subject.status === 'succeeded' ? EXIT.done : EXIT.failed;
  if (subject.status === 'rejected') return EXIT.usage;
  return subject.counts.succeeded === subject.total ? EXIT.done : EXIT.failed;
}
