import type { Cli } from '../context';
import type { ExitCode } from '../process/failure';
import { followGroup, jobNarrator, rankIfSmall, reportGroup, reportJob } from '../jobs/follow';
import type { RankOptions } from '../jobs/leaderboard';
import { exitCodeOf, isGroupId, jobIdOf } from '../jobs/reference';

export async function wait(cli: Cli, reference: string, options: RankOptions): Promise<ExitCode> {
  const { client } = await cli.connect();
  if (isGroupId(reference)) {
    const group = await followGroup(cli, client, reference);
    await reportGroup(cli, client, { group, board: await rankIfSmall(client, group, options) });
    return exitCodeOf(group);
  }
  const job = await client.waitForJob(await jobIdOf(client, reference), { onUpdate: jobNarrator(cli) });
  reportJob(cli, job);
  return exitCodeOf(job);
}
