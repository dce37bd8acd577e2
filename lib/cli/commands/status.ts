import type { Cli } from '../context';
import { groupSummary } from '../output/group-text';
import { jobDetail } from '../output/job-text';
import { isGroupId } from '../../core/records/ids';
import { jobIdOf } from '../jobs/reference';

export async function status(cli: Cli, reference: string): Promise<void> {
  const { client } = await cli.connect();
  if (isGroupId(reference)) {
    const group = await client.getGroup(reference);
    cli.report(group, groupSummary(group));
  } else {
    const job = await client.getJob(await jobIdOf(client, reference));
    cli.report(job, jobDetail(job));
  }
}
