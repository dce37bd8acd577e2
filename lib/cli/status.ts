import type { Cli } from './context';
import { groupSummary } from './output/group-text';
import { jobDetail } from './output/job-text';
import { isGroupId, jobIdOf } from './support/subject';

export async function status(cli: Cli, word: string): Promise<void> {
  const { client } = await cli.connect();
  if (isGroupId(word)) {
    const group = await client.getGroup(word);
    cli.report(group, groupSummary(group));
  } else {
    const job = await client.getJob(await jobIdOf(client, word));
    cli.report(job, jobDetail(job));
  }
}
