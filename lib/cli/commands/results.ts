import type { CatherdClient, SavedResults } from '../../client';
import type { Cli } from '../context';
import { plural, metricText } from '../../display/format';
import { titleOf, warningLines } from '../../display/job';
import { EXIT, Failure, UsageError } from '../process/failure';
import { rankGroup, rankingText, type RankOptions, whyUnranked } from '../results/leaderboard';
import { checkWritable, folderUnder, outFolder, saveResults } from '../results/saving';
import { isGroupId, isJobId } from '../../core/records/ids';
import { groupIdOf, idOf } from '../input/reference';

interface ResultsOptions extends RankOptions {
  readonly out?: string;
  readonly attempt?: number;
  readonly best?: boolean;
}

async function bestOf(
  cli: Cli,
  client: CatherdClient,
  groupId: string,
  options: RankOptions,
): Promise<string> {
  const { status } = await client.getGroup(groupId);
  const leaderboard = await rankGroup(client, groupId, options);
  const [best] = leaderboard.leaders;
  if (!best) throw new Failure(EXIT.failed, 'NO_WINNER', whyUnranked(leaderboard));
  const value = metricText(leaderboard.metric, best.metrics?.[leaderboard.metric] ?? NaN);
  const soFar = status === 'running' ? ' so far' : '';
  cli.note(`The best${soFar} by ${rankingText(leaderboard)} is ${titleOf(best)}, with ${value}.`);
  for (const line of warningLines(best)) cli.note(line, 'warning');
  return best.id;
}

async function* resultsOfAll(
  cli: Cli,
  client: CatherdClient,
  groupId: string,
  out: string,
): AsyncGenerator<SavedResults & { jobId: string }> {
  let jobs = 0;
  const groups = new Set([groupId]);
  for (const group of groups) {
    for await (const { id } of client.listJobs({ group, status: 'succeeded' })) {
      yield { jobId: id, ...(await saveResults(cli, client, { id, folder: folderUnder(out, id) })) };
      jobs++;
    }
    for (const rerun of (await client.getGroup(group)).reruns ?? []) groups.add(rerun);
  }
  const reruns = groups.size > 1 ? `, of the group and ${plural(groups.size - 1, 'rerun')}` : '';
  cli.note(`Saved the results of ${plural(jobs, 'succeeded job')}${reruns}.`);
}

export async function results(cli: Cli, reference: string, options: ResultsOptions): Promise<void> {
  const { best, metric, lowest, highest, attempt } = options;
  if (best && isJobId(reference)) throw new UsageError('--best takes a group.');
  if ((metric !== undefined || lowest || highest) && !best)
    throw new UsageError('--metric, --lowest and --highest go with --best.');
  await checkWritable(options.out ?? 'catherd-out');
  const { client } = await cli.connect();
  const given = await (best ? groupIdOf : idOf)(client, reference);
  if (attempt !== undefined && isGroupId(given)) throw new UsageError('--attempt takes one job.');
  if (isGroupId(given) && !best)
    return cli.reportEach(
      'jobs',
      resultsOfAll(cli, client, given, outFolder(options, given)),
      ({ folder }) => folder,
    );

  const id = best ? await bestOf(cli, client, given, options) : given;
  const saved = await saveResults(cli, client, { id, folder: outFolder(options, id), attempt });
  cli.report({ jobId: id, ...saved }, saved.files);
  if (saved.files.length === 0) cli.note(`Attempt ${saved.attempt} of ${id} has no outputs.`);
  else if (!saved.model && saved.files.some((path) => path.endsWith('.cbm')))
    cli.note(
      `No model of attempt ${saved.attempt} was verified: a .cbm file here may be incomplete.`,
      'warning',
    );
}
