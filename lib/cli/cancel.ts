import type { Cli } from './context';
import { groupSummary } from './output/group-text';
import { jobSummary } from './output/job-text';
import { isGroup, isGroupId, jobIdOf } from './support/subject';

export async function cancel(cli: Cli, word: string): Promise<void> {
  const { client } = await cli.connect();
  const subject = isGroupId(word)
    ? await client.cancelGroup(word)
    : await client.cancelJob(await jobIdOf(client, word));
  if (subject.status !== 'canceled') cli.note('It had already ended, and stays as it is.');
  cli.report(subject, isGroup(subject) ? groupSummary(subject) : jobSummary(subject));
}
