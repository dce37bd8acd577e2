import type { CatherdClient, Group, Job } from '../../client';
import type { Cli } from '../context';
import { groupSummary } from '../output/group-text';
import { jobDetail } from '../output/job-text';
import { isGroupId } from '../../core/records/ids';
import { jobIdOf, take } from '../jobs/reference';

const SAMPLED_JOBS = 20;
const MIN_JOBS_TO_SHARE = 10;
const SHORT_SECONDS = 90;

async function hasShortCommands(
  client: CatherdClient,
  { id, reuseContainers, total, counts }: Group,
): Promise<boolean> {
  if (reuseContainers !== undefined || total < MIN_JOBS_TO_SHARE || counts.succeeded === 0) return false;
  const sample: Job[] = [];
  for await (const job of take(client.listJobs({ group: id, status: 'succeeded' }), SAMPLED_JOBS))
    sample.push(job);
  return (
    2 * sample.filter(({ spec, usage }) => spec.command && usage.runSeconds < SHORT_SECONDS).length >
    sample.length
  );
}

export async function status(cli: Cli, reference: string): Promise<void> {
  const { client } = await cli.connect();
  if (isGroupId(reference)) {
    const group = await client.getGroup(reference);
    cli.report(group, groupSummary(group));
    if (await hasShortCommands(client, group))
      cli.note(
        'These commands run for about as long as a container takes to start on AWS, or less. With reuseContainers: true the group would end sooner, and cost less.',
        'warning',
      );
  } else {
    const job = await client.getJob(await jobIdOf(client, reference));
    cli.report(job, jobDetail(job));
  }
}
