import pMap from 'p-map';
import type { CatherdClient, Job, Leaderboard } from '../../client';
import { OUTPUT_FILES } from '../../core/bucket/layout';
import { kindOf } from '../../core/spec/spec';
import { type ComparedJob, withTunedParams } from '../../display/comparison';

export interface RankOptions {
  readonly metric?: string;
  readonly lowest?: boolean;
  readonly highest?: boolean;
}

export const asDelivered = (client: CatherdClient, job: Job): Promise<ComparedJob> =>
  withTunedParams(job, (id) => client.readResult(id, OUTPUT_FILES.metrics));

export async function rankGroup(
  client: CatherdClient,
  id: string,
  { metric, lowest, highest }: RankOptions,
): Promise<Leaderboard> {
  const direction = lowest ? 'lowest' : highest ? 'highest' : undefined;
  const leaderboard = await client.rankGroup(id, { metric, direction });
  return { ...leaderboard, leaders: await pMap(leaderboard.leaders, (job) => asDelivered(client, job)) };
}

export const rankingText = ({ metric, direction, isGuess }: Leaderboard): string =>
  `${direction} ${metric}${isGuess ? ' (a guess: add --lowest if lower is better)' : ''}`;

export const whyUnranked = ({ metric, metrics }: Leaderboard): string =>
  `No job has succeeded with a validation score "${metric}". ` +
  (metrics.length > 0
    ? `Rank with --metric by one of: ${metrics.join(', ')}.`
    : 'A training needs train.validation for that.');

export const leaderboardJson = ({ metric, direction, leaders }: Leaderboard): object => ({
  rankedBy: { metric, direction },
  leaderboard: leaders.map(({ id, name, metrics, warnings, spec, tunedParams }: ComparedJob) => {
    const { kind, block } = kindOf(spec);
    return { id, name, metrics, warnings, params: tunedParams ?? kind.params?.(block) };
  }),
});
