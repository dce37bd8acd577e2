import type { Group } from '../../client';
import { isGroup } from '../../display/group';
import type { Cli } from '../context';
import { reportSubmitted } from './submit';
import { EXIT, type ExitCode, UsageError } from '../process/failure';
import { announce } from '../follow/narration';
import { outFolder } from '../results/saving';
import { groupIdOf, hasEnded, idOf, jobIdOf } from '../input/reference';
import { plural } from '../../display/format';
import { usdText } from '../../core/batch/cost';
import { isGroupId } from '../../core/records/ids';

function whatItRuns({ total, maxUsd }: Group, first: Group): string {
  const share =
    total < first.counts.failed
      ? `${total} of the ${plural(first.counts.failed, 'failed job')}`
      : plural(total, 'failed job');
  const budget = maxUsd === undefined ? '' : `, with a budget of its own of ${usdText(maxUsd)}`;
  return `It runs ${share} of ${first.id} again${budget}.${hasEnded(first) ? '' : ' That group is still running, so more may fail.'}`;
}

export async function rerun(
  cli: Cli,
  reference: string,
  options: { here?: boolean; out?: string; failed?: boolean; code?: string; like?: string; maxUsd?: number },
): Promise<ExitCode> {
  const { failed, code, maxUsd } = options;
  if (options.out !== undefined && !options.here) throw new UsageError('--out goes with --here.');
  if (code !== undefined && !failed) throw new UsageError('--code goes with --failed.');
  if (options.like !== undefined && !failed) throw new UsageError('--like goes with --failed.');
  if (maxUsd !== undefined && options.here)
    throw new UsageError('--max-usd does not go with --here, which costs nothing.');
  const { client } = await cli.connect();
  const id = await (failed ? groupIdOf : idOf)(client, reference);
  if (isGroupId(id) && !failed)
    throw new UsageError(
      `${id} is a group. Add --failed to run its failed jobs again, or name one of its jobs.`,
    );
  if (options.here) {
    const { runHere } = await import('./rerun-here');
    const job = await client.getJob(id);
    if (job.partOf)
      throw new UsageError(`${id} is a part of ${job.partOf}, and only that job can run here, as a whole.`);
    return runHere(cli, job, outFolder(options, `${id}-here`));
  }
  const like = options.like === undefined ? undefined : await jobIdOf(client, options.like);
  const { client: uninterrupted } = await cli.connect(cli.host.abandoned);
  const subject = failed
    ? await uninterrupted.rerunGroup(id, { code, like, maxUsd })
    : await uninterrupted.rerunJob(id, { maxUsd });
  announce(cli, subject);
  if (isGroup(subject)) cli.note(whatItRuns(subject, await uninterrupted.getGroup(id)));
  reportSubmitted(cli, subject);
  return EXIT.done;
}
