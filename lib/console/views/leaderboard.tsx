import type { JSX } from 'preact';
import type { Group, Job, Leaderboard } from '../../client/core/types';
import { cellsOf, type ComparedField, compareJobs } from '../../display/comparison';
import { score } from '../../display/format';
import { MAX_LEADERS } from '../../core/api/ranking';
import { client } from '../api';
import { Card, Choice, Loaded, nameOf, Table } from '../elements';
import { linkTo } from '../route';
import { useLive } from '../use-live';
import { useSelection } from './compare';
import { Plot } from './plot';

const DIRECTIONS = ['highest', 'lowest'] as const;
const MAX_PARAMETERS = 4;
const RANK = 'rank';
const MAX_SMALL_GROUP = 200;

/** Whether its summary and its ranking read many records each time. */
export const isCostly = ({ status, total }: Group): boolean =>
  status === 'running' && total > MAX_SMALL_GROUP;

function Ranking({ leaderboard, query }: { leaderboard: Leaderboard; query: URLSearchParams }): JSX.Element {
  const { metric, direction, metrics, leaders } = leaderboard;
  const { box, button } = useSelection();
  const varied = compareJobs(leaders).filter(({ section, differs }) => section === 'parameters' && differs);
  const against = query.get('against') ?? varied[0]?.field ?? RANK;
  const axis = varied.find(({ field }) => field === against);
  const columns: ComparedField[] = varied.slice(0, MAX_PARAMETERS);
  const scoreOf = (job: Job): number => job.metrics?.[metric] ?? NaN;
  const points = leaders.map((job, i) => ({
    x: axis ? (cellsOf(axis)[i] ?? '') : String(i + 1),
    y: scoreOf(job),
    label: nameOf(job),
    href: linkTo(job.id),
  }));
  return (
    <>
      <div class="row fields">
        <Choice label="Metric" name="metric" value={metric} options={[...new Set([metric, ...metrics])]} />
        <Choice
          label="Best is"
          name="best"
          value={query.get('best')}
          options={DIRECTIONS}
          none={
            query.has('best') ? 'told by its name' : `${direction}${leaderboard.isGuess ? ' (a guess)' : ''}`
          }
        />
        <Choice
          label="Plot against"
          name="against"
          value={axis?.field ?? RANK}
          options={[...varied.map(({ field }) => field), RANK]}
        />
        {button}
      </div>
      {leaders.length === 0 ? (
        <p>No job has this metric. Choose another.</p>
      ) : (
        <div class="columns">
          <Table head={['', '#', metric, ...columns.map(({ field }) => field), 'Job']}>
            {leaders.map((job, i) => (
              <tr key={job.id}>
                <td>{box(job)}</td>
                <td>{i + 1}</td>
                <td>
                  <strong>{score(scoreOf(job))}</strong>
                </td>
                {columns.map((column) => (
                  <td>{cellsOf(column)[i]}</td>
                ))}
                <th scope="row" class="wrap">
                  <a href={linkTo(job.id)}>{nameOf(job)}</a>{' '}
                  {job.warnings.map(({ code }) => (
                    <span class="status warning">{code}</span>
                  ))}
                </th>
              </tr>
            ))}
          </Table>
          <Plot points={points} xLabel={axis?.field ?? RANK} yLabel={metric} />
        </div>
      )}
    </>
  );
}

/** Nothing, for a group whose jobs have no scores. */
export function LeaderboardCard({
  group,
  query,
}: {
  group: Group;
  query: URLSearchParams;
}): JSX.Element | null {
  const metric = query.get('metric') ?? undefined;
  const direction = DIRECTIONS.find((one) => one === query.get('best'));
  async function read(): Promise<Leaderboard> {
    const leaderboard = await client.rankGroup(group.id, { metric, direction, limit: MAX_LEADERS });
    const [other] = leaderboard.metrics;
    return metric || leaderboard.leaders.length > 0 || !other
      ? leaderboard
      : client.rankGroup(group.id, { metric: other, direction, limit: MAX_LEADERS });
  }
  const live = useLive(group.id, read, {
    version: [metric, direction, group.status].join(),
    isBusy: () => group.status === 'running' && !isCostly(group),
  });
  if (!live.error && !live.value?.metrics.length) return null;
  return (
    <Card
      title={group.counts.succeeded > MAX_LEADERS ? `Leaderboard: the best ${MAX_LEADERS}` : 'Leaderboard'}
    >
      <Loaded live={live}>{(leaderboard) => <Ranking leaderboard={leaderboard} query={query} />}</Loaded>
    </Card>
  );
}
