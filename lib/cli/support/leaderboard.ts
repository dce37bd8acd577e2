import type { CatherdClient, Job } from '../../client';

const PLACES = 10;

export interface Leaderboard {
  readonly metric: string;
  /** Best first. */
  readonly leaders: Job[];
  /** The metrics that the group's jobs have. */
  readonly known: string[];
}

/** Reads all of a group's succeeded jobs, and keeps the best. Of equals, the earlier line wins. */
export async function rankGroup(
  client: CatherdClient,
  group: string,
  metric = 'accuracy',
): Promise<Leaderboard> {
  const sign = /loss|error/i.test(metric) ? 1 : -1;
  const rankOf = (job: Job): number => sign * (job.metrics?.[metric] ?? NaN);
  const known = new Set<string>();
  let leaders: Job[] = [];
  for await (const job of client.listJobs({ group, status: 'succeeded' })) {
    for (const name of Object.keys(job.metrics ?? {})) known.add(name);
    if (Number.isNaN(rankOf(job))) continue;
    leaders = [...leaders, job]
      .sort((a, b) => rankOf(a) - rankOf(b) || (a.id < b.id ? -1 : 1))
      .slice(0, PLACES);
  }
  return { metric, leaders, known: [...known] };
}

export const whyUnranked = ({ metric, known }: Leaderboard): string =>
  `No job has succeeded with a validation score "${metric}". ` +
  (known.length > 0
    ? `Rank with --metric by one of: ${known.join(', ')}.`
    : 'A training needs train.validation for that.');

export const leaderboardJson = ({ leaders }: Leaderboard): object[] =>
  leaders.map(({ id, name, metrics, spec }) => ({ id, name, metrics, params: spec.train?.params }));
