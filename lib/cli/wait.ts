import type { Cli } from './context';
import type { ExitCode } from './support/failure';
import { followGroup, jobNarrator, rankIfSmall, reportGroup, reportJob } from './support/follow';
import type { RankOptions } from './support/leaderboard';
import { exitCodeOf, isGroupId, jobIdOf } from './support/subject';

export async function wait(cli: Cli, word: string, options: RankOptions): Promise<ExitCode> {
  const { client } = await cli.connect();
  if (isGroupId(word)) {
    const group = await followGroup(cli, client, word);
    await reportGroup(cli, client, { group, board: await rankIfSmall(client, group, options) });
    return exitCodeOf(group);
  }
  const job = await client.waitForJob(await jobIdOf(client, word), { onUpdate: jobNarrator(cli) });
  reportJob(cli, job);
  return exitCodeOf(job);
}
