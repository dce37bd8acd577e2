/** What a word on the command line refers to. */
import type { CatherdClient, Group, Job } from '../../client';
import { CatherdError } from '../../client/core/error';
import { collect } from '../../client/core/sequences';
import { isUnderWay } from '../../core/records/group';
import { isGroupId, isJobId } from '../../core/records/ids';
import { isFinal } from '../../core/records/job';
import { quote } from '../../core/spec/refusal';
import { isGroup } from '../../display/group';
import type { Cli } from '../context';
import { hasLiveDriver } from '../../display/job';
import { EXIT, type ExitCode, UsageError } from '../process/failure';

/** Of the jobs that have one name, these newest are searched for unfinished ones. */
const MAX_NAMESAKES = 500;

export const hasEnded = (subject: Job | Group): boolean =>
  isGroup(subject) ? !isUnderWay(subject) : isFinal(subject.status);

export async function unfinishedNamed(client: CatherdClient, name: string): Promise<Job[]> {
  return (await collect(client.listJobs({ name }), MAX_NAMESAKES)).filter(({ status }) => !isFinal(status));
}

/** The newest is then easily the wrong one to cancel or to wait for. */
async function refuseIfSeveralRun(client: CatherdClient, name: string): Promise<void> {
  const unfinished = await unfinishedNamed(client, name);
  if (unfinished.length > 1)
    throw new UsageError(
      `Several unfinished jobs are named ${quote(name)}. Give an id:`,
      unfinished.slice(0, 10).map(({ id }) => id),
    );
}

/** The id of a job or a group. What a name means is the plane's to say. */
export async function idOf(
  client: CatherdClient,
  reference: string,
  wanted?: 'job' | 'group',
): Promise<string> {
  if (isJobId(reference) || isGroupId(reference)) return reference;
  const { id, kind } = await client.resolveName(reference, { wanted }).catch((error: unknown) => {
    throw error instanceof CatherdError && error.code === 'NOT_FOUND' ? new UsageError(error.message) : error;
  });
  if (kind === 'job') await refuseIfSeveralRun(client, reference);
  return id;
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
  const id = await idOf(client, reference, 'job');
  if (!isGroupId(id)) return id;
  throw new UsageError(`${id} is a group, and this takes one job.`, [
    `See its jobs with: catherd list --group ${id}`,
  ]);
}

export async function groupIdOf(client: CatherdClient, reference: string): Promise<string> {
  if (isJobId(reference)) throw new UsageError(`${reference} is one job, and this takes a group.`);
  return idOf(client, reference, 'group');
}

/** The exit code for a job or a group that has ended. */
export function exitCodeOf(subject: Job | Group): ExitCode {
  if (!isGroup(subject)) return subject.status === 'succeeded' ? EXIT.done : EXIT.failed;
  if (subject.status === 'rejected') return EXIT.usage;
  return subject.counts.succeeded === subject.total ? EXIT.done : EXIT.failed;
}
