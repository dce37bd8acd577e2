import './leaderboard.css';
import type { JSX } from 'preact';
import type { Group, Job, Leaderboard } from '../../client/core/types';
import { cellsOf, type ComparedField, compareJobs } from '../../display/comparison';
import { metricFormat } from '../../display/format';
import { MAX_LEADERS } from '../../core/api/ranking';
import { ofAllKinds } from '../../core/kinds';
import { isCostlyToSum } from '../../core/records/tally';
import { kindOf } from '../../core/spec/spec';
import { client } from '../api';
import { Card, Choice, Loaded, nameOf, Table } from '../elements';
import { linkTo } from '../route';
import { useLive } from '../use-live';
import { IdIfNeeded } from './job-table';
import { Plot } from './plot';
import { Tick } from './ticks';
import { asDelivered } from './tuned';

const DIRECTIONS = ['highest', 'lowest'] as const;
const MAX_PARAMETERS = 4;
const RANK = 'rank';
const COUNTS = ofAllKinds((kind) => kind.summary?.counts);

/** A chain's samples, model and areas are no rivals, though two of them have an accuracy. */
const isChainOfSteps = ({ leaders, metrics }: Leaderboard): boolean =>
  metrics.some((metric) => COUNTS.includes(metric)) &&
  new Set(leaders.map(({ spec }) => kindOf(spec).key)).size === leaders.length;

function RankingChoices({
  leaderboard,
  query,
}: {
  leaderboard: Leaderboard;
  query: URLSearchParams;
}): JSX.Element {
  const { metric, direction, metrics, isGuess } = leaderboard;
  return (
    <>
      <Choice
        label="Metric"
        name="metric"
        resets="best"
        value={metric}
        options={metrics.includes(metric) ? metrics : [metric, ...metrics]}
      />
      <Choice label="Best is" name="best" value={query.get('best') ?? direction} options={DIRECTIONS} />
      {isGuess && <span class="status warning guess">a guess: the name does not tell</span>}
    </>
  );
}

function Ranking({ leaderboard, query }: { leaderboard: Leaderboard; query: URLSearchParams }): JSX.Element {
  const { metric, leaders } = leaderboard;
  const varied = compareJobs(leaders).filter(({ section, differs }) => section === 'parameters' && differs);
  const against = query.get('against') ?? varied[0]?.field ?? RANK;
  const axis = varied.find(({ field }) => field === against);
  const columns: ComparedField[] = varied.slice(0, MAX_PARAMETERS);
  const scoreOf = (job: Job): number => job.metrics?.[metric] ?? NaN;
  const scoreText = metricFormat(metric, leaders.map(scoreOf));
  const cells = new Map(varied.map((field) => [field, cellsOf(field)]));
  const points = leaders.map((job, i) => ({
    x: axis ? (cells.get(axis)?.[i] ?? '') : String(i + 1),
    y: scoreOf(job),
    label: `${nameOf(job)}: ${scoreText(scoreOf(job))}`,
    href: linkTo(job.id),
  }));
  return (
    <>
      <div class="row fields">
        <RankingChoices leaderboard={leaderboard} query={query} />
        <Choice
          label="Plot against"
          name="against"
          value={axis?.field ?? RANK}
          options={[...varied.map(({ field }) => field), RANK]}
        />
      </div>
      {leaders.length === 0 ? (
        <p>No job has this metric. Choose another.</p>
      ) : (
        <div class="ranking">
          <Table head={['', '#', metric, 'Job', ...columns.map(({ field }) => field)]}>
            {leaders.map((job, i) => (
              <tr key={job.id}>
                <td>
                  <Tick job={job} />
                </td>
                <td>{i + 1}</td>
                <td>
                  <strong>{scoreText(scoreOf(job))}</strong>
                </td>
                <th scope="row" class="wrap">
                  <a href={linkTo(job.id)}>{nameOf(job)}</a>{' '}
                  {job.warnings.map(({ code }) => (
                    <span class="status warning">{code}</span>
                  ))}
                  <IdIfNeeded row={job} among={leaders} />
                </th>
                {columns.map((column) => (
                  <td>{cells.get(column)?.[i]}</td>
                ))}
              </tr>
            ))}
          </Table>
          <Plot points={points} xLabel={axis?.field ?? RANK} yLabel={metric} />
        </div>
      )}
    </>
  );
}

/** Nothing, for a group whose jobs have no scores to rank. */
export function LeaderboardCard({
  group,
  query,
}: {
  group: Group;
  query: URLSearchParams;
}): JSX.Element | null {
  const metric = query.get('metric') ?? undefined;
  const direction = DIRECTIONS.find((one) => one === query.get('best'));
  async function rank(): Promise<Leaderboard> {
    const leaderboard = await client.rankGroup(group.id, { metric, direction, limit: MAX_LEADERS });
    const [other] = leaderboard.metrics;
    return metric || leaderboard.leaders.length > 0 || !other
      ? leaderboard
      : client.rankGroup(group.id, { metric: other, direction, limit: MAX_LEADERS });
  }
  async function read(): Promise<Leaderboard> {
    const leaderboard = await rank();
    return { ...leaderboard, leaders: await Promise.all(leaderboard.leaders.map(asDelivered)) };
  }
  const live = useLive(group.id, read, {
    version: [metric, direction, group.status].join(),
    isBusy: () => group.status === 'running' && !isCostlyToSum(group),
  });
  const hasRivals = !!live.value?.metrics.length && (!!metric || !isChainOfSteps(live.value));
  if (!live.error && !hasRivals) return null;
  return (
    <Card
      title={group.counts.succeeded > MAX_LEADERS ? `Leaderboard: the best ${MAX_LEADERS}` : 'Leaderboard'}
    >
      <Loaded live={live}>{(leaderboard) => <Ranking leaderboard={leaderboard} query={query} />}</Loaded>
    </Card>
  );
}
