import type { JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { Group } from '../../client/core/types';
import { count, moment, plural } from '../../display/format';
import { countsText, groupFacts, groupMeter } from '../../display/group';
import { isUnderWay } from '../../core/records/group';
import { groupViewSchema } from '../../core/api/schemas';
import { client, transport } from '../api';
import { Action, Card, CountsBar, ErrorNotice, Facts, Loaded, nameOf, Status, Table, Title } from '../elements';
import { go, linkTo } from '../route';
import { QUIET_MS, useLive } from '../use-live';
import { JobList } from './jobs';
import { isCostly, LeaderboardCard } from './leaderboard';

const isBusy = (group: Group): boolean =>
  isUnderWay(group) || group.counts.running + group.counts.waiting > 0 || !!group.uncounted;

function Summary({ group }: { group: Group }): JSX.Element {
  const meter = useMemo(groupMeter, []);
  const { text } = useMemo(() => meter(group, Date.now()), [group]);
  return (
    <Card title={plural(group.total, 'job')}>
      <CountsBar group={group} />
      <p role="status">{isUnderWay(group) ? text : countsText(group)}</p>
      <Facts
        of={[
          ['id', group.id],
          ['parts of', group.partsOf && <a href={linkTo(group.partsOf)}>{group.partsOf}</a>],
          ['rerun of', group.rerunOf && <a href={linkTo(group.rerunOf)}>{group.rerunOf}</a>],
          [
            'rerun as',
            group.reruns && (
              <>
                {group.reruns.map((id) => (
                  <div key={id}>
                    <a href={linkTo(id)}>{id}</a>
                  </div>
                ))}
              </>
            ),
          ],
          ['submitted', moment(group.createdAt)],
          ...groupFacts(group),
        ]}
      />
    </Card>
  );
}

function Failures({ group: { id, maxUsd, partsOf, failures = [] } }: { group: Group }): JSX.Element {
  const [budget, setBudget] = useState(String(maxUsd));
  const rerun = async (code?: string): Promise<void> => {
    const options = { code, maxUsd: maxUsd === undefined ? undefined : Number(budget) };
    go(linkTo((await client.rerunGroup(id, options)).id));
  };
  const codes = [...new Set(failures.map(({ code }) => code))];
  return (
    <Card title="Failures by cause">
      <Table head={['Jobs', 'Code', 'Cause', '']}>
        {failures.map((failure) => (
          <tr>
            <td>{count(failure.count)}</td>
            <td>{failure.code}</td>
            <td class="wrap">
              <code>{failure.cause}</code>
            </td>
            <td>
              <a href={linkTo(failure.exampleJobId)}>Example</a>
            </td>
          </tr>
        ))}
      </Table>
      <div class="row">
        {maxUsd !== undefined && (
          <label>
            The rerun's budget, in USD
            <input
              type="number"
              min="0"
              step="any"
              value={budget}
              onInput={({ currentTarget }) => setBudget(currentTarget.value)}
            />
          </label>
        )}
        {partsOf ? (
          <a class="button" href={linkTo(partsOf, 'rerun')}>
            Run their job again
          </a>
        ) : (
          <Action isPrimary label="Rerun the failed jobs" run={() => rerun()} />
        )}
        {codes.length > 1 &&
          !partsOf &&
          codes.map((code) => <Action key={code} label={`Only ${code}`} run={() => rerun(code)} />)}
      </div>
    </Card>
  );
}

/** To sum up a large group while it runs takes many reads, so in between only its counts are asked for. */
function readerOf(id: string): () => Promise<Group> {
  let last: { group: Group; atMs: number } | undefined;
  return async () => {
    if (last && isCostly(last.group) && Date.now() - last.atMs < QUIET_MS) {
      const brief = await transport.request(groupViewSchema, 'GET', `/v1/groups/${last.group.id}`, {
        query: { brief: true },
      });
      if (isUnderWay(brief)) return { ...last.group, ...brief };
    }
    last = { group: await client.getGroup(id), atMs: Date.now() };
    return last.group;
  };
}

export function GroupView({ id, query }: { id: string; query: URLSearchParams }): JSX.Element {
  const live = useLive(
    id,
    useMemo(() => readerOf(id), [id]),
    { isBusy },
  );
  return (
    <Loaded live={live}>
      {(group) => (
        <>
          <Title text={nameOf(group)}>
            <Status of={group.status} />
            <span class="push" />
            {isUnderWay(group) && (
              <Action
                label="Cancel"
                confirm="Cancel all of its jobs"
                run={() => client.cancelGroup(id).then(live.refresh)}
              />
            )}
          </Title>
          {group.error && <ErrorNotice error={group.error} />}
          <Summary group={group} />
          {!!group.failures?.length && <Failures key={id} group={group} />}
          {(group.counts.succeeded > 0 || group.reruns) && !group.partsOf && (
            <LeaderboardCard group={group} query={query} />
          )}
          <JobList query={query} group={id} version={group.status} />
        </>
      )}
    </Loaded>
  );
}
