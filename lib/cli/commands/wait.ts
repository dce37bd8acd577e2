import type { Cli } from '../context';
import type { ExitCode } from '../process/failure';
import {
  chainOf,
  followGroup,
  jobNarrator,
  rankIfSmall,
  reportChain,
  reportGroup,
  reportJob,
} from '../jobs/follow';
import type { RankOptions } from '../jobs/leaderboard';
import { exitCodeOf, jobIdOf } from '../jobs/reference';
import { isGroupId } from '../../core/records/ids';

export async function wait(cli: Cli, reference: string, options: RankOptions): Promise<ExitCode> {
  const { client } = await cli.connect();
  if (isGroupId(reference)) {
    const group = await followGroup(cli, client, reference);
    const chain = await chainOf(client, group);
    if (chain) reportChain(cli, group, chain);
    else await reportGroup(cli, client, { group, board: await rankIfSmall(client, group, options) });
    return exitCodeOf(group);
  }
  const job = await client.waitForJob(await jobIdOf(client, reference), { onUpdate: jobNarrator(cli) });
  reportJob(cli, job);
  return exitCodeOf(job);
}
