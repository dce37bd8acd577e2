import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import type { Group } from '../../client/core/types';
import { moment, plural } from '../../display/format';
import { countsText, groupFacts, groupMeter } from '../../display/group';
import { isUnderWay } from '../../core/records/group';
import { isCostlyToSum } from '../../core/records/tally';
import { groupViewSchema } from '../../core/api/schemas';
import { Action } from '../action';
import { client, transport } from '../api';
import { Card, CountsBar, ErrorNotice, Facts, Loaded, nameOf, Status, Title } from '../elements';
import { useKeptPosition } from '../use-kept-position';
import { QUIET_MS, useLive } from '../use-live';
import { GroupChain } from './chain';
import { Failures } from './group-failures';
import { JobList } from './jobs';
import { LeaderboardCard } from './leaderboard';
import { Named, NamedList } from './named';
import { GroupSpending } from './spending';
import { TickedJobs } from './ticks';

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
          ['parts of', group.partsOf && <Named id={group.partsOf} />],
          ['rerun of', group.rerunOf && <Named id={group.rerunOf} />],
          ['rerun as', group.reruns && <NamedList ids={group.reruns} />],
          ['submitted', moment(group.createdAt)],
          // Spending has a card of its own.
          ...groupFacts(group).filter(([label]) => !/^(cost|budget)/.test(label)),
        ]}
      />
    </Card>
  );
}

/** To sum up a large group while it runs takes many reads, so in between only its counts are asked for. */
function readerOf(id: string): () => Promise<Group> {
  let last: { group: Group; atMs: number } | undefined;
  return async () => {
    if (last && isCostlyToSum(last.group) && Date.now() - last.atMs < QUIET_MS) {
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
  useKeptPosition();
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
          {!group.partsOf && <GroupChain group={group} />}
          <div class="columns">
            <Summary group={group} />
            <GroupSpending group={group} />
          </div>
          {!!group.failures?.length && <Failures key={id} group={group} />}
          {(group.counts.succeeded > 0 || group.reruns) && !group.partsOf && (
            <LeaderboardCard group={group} query={query} />
          )}
          <JobList query={query} group={group} />
          <TickedJobs />
        </>
      )}
    </Loaded>
  );
}
