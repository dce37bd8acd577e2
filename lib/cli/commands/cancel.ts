import type { Cli } from '../context';
import { groupSummary } from '../output/group-text';
import { jobSummary } from '../output/job-text';
import { isGroup, jobIdOf } from '../jobs/reference';
import { isGroupId } from '../../core/records/ids';

export async function cancel(cli: Cli, reference: string): Promise<void> {
  const { client } = await cli.connect();
  const subject = isGroupId(reference)
    ? await client.cancelGroup(reference)
    : await client.cancelJob(await jobIdOf(client, reference));
  if (subject.status !== 'canceled') cli.note('It had already ended, and stays as it is.');
  cli.report(subject, isGroup(subject) ? groupSummary(subject) : jobSummary(subject));
}
