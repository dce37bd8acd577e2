/** What a word on the command line refers to. */
import type { CatherdClient, Group, Job } from '../../client';
import { collect } from '../../client/core/sequences';
import { isUnderWay } from '../../core/records/group';
import { isGroupId, isJobId } from '../../core/records/ids';
import { isFinal } from '../../core/records/job';
import { quote } from '../../core/spec/refusal';
import type { Cli } from '../context';
import { hasLiveDriver } from './drivers';
import { EXIT, type ExitCode, UsageError } from '../process/failure';

/** Of the jobs that have one name, these newest are searched for unfinished ones. */
const NAME_SEARCH_JOBS = 500;

export const isGroup = (subject: Job | Group): subject is Group => 'counts' in subject;
export const hasEnded = (subject: Job | Group): boolean =>
  isGroup(subject) ? !isUnderWay(subject) : isFinal(subject.status);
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

/** The id of a job or a group. Where both have the name, it means the job, unless only the group is unfinished. */
export async function idOf(client: CatherdClient, reference: string): Promise<string> {
  if (isJobId(reference) || isGroupId(reference)) return reference;
  const job = await jobNamed(client, reference);
  const group = job && !hasEnded(job) ? undefined : await groupNamed(client, reference);
  const subject = group && !hasEnded(group) ? group : (job ?? group);
  return subject?.id ?? unknown(reference, 'job or group');
}

/** Finds what is to be followed. A state folder's jobs are run for it only if there is something to wait for. */
export async function connectToSubject(
  cli: Cli,
  reference: string,
  follows = true,
): Promise<{ client: CatherdClient; id: string }> {
  const { client } = await cli.connect();
  const id = await idOf(client, reference);
  if (!follows || !cli.ownsPlane) return { client, id };
  const subject = await (isGroupId(id) ? client.getGroup(id) : client.getJob(id));
  const isOver = hasEnded(subject) && (isGroup(subject) || !hasLiveDriver(subject));
  return isOver ? { client, id } : { ...(await cli.connectToFollow()), id };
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
