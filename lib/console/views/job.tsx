import type { JSX } from 'preact';
import type { Job } from '../../client/core/types';
import { isFinal } from '../../core/records/job';
import { Action } from '../action';
import { client } from '../api';
import { Loaded, nameOf, Status, Tabs, Title } from '../elements';
import { linkTo } from '../route';
import { useLive } from '../use-live';
import { FilesTab, ReportTab } from './job-files';
import { LogTab } from './job-log';
import { MapTab, useHasMap } from './job-map';
import { OverviewTab } from './job-overview';
import { RerunTab } from './job-rerun';
import { resultViewOf } from './job-result';
import { SpendingTab } from './spending';

const isBusy = ({ status, attempts }: Job): boolean =>
  !isFinal(status) || attempts.some(({ driver }) => driver === 'running');

function Tab({ job, tab, query }: { job: Job; tab: string; query: URLSearchParams }): JSX.Element {
  if (tab === 'map') return <MapTab job={job} query={query} />;
  if (tab === 'log') return <LogTab job={job} query={query} />;
  if (tab === 'spending') return <SpendingTab job={job} />;
  if (tab === 'report') return <ReportTab job={job} />;
  if (tab === 'files') return <FilesTab job={job} query={query} />;
  if (tab === 'rerun') return <RerunTab job={job} />;
  const result = resultViewOf(job);
  return result?.tab === tab ? <result.View job={job} /> : <OverviewTab job={job} />;
}

function JobTabs({ job, current }: { job: Job; current: string }): JSX.Element {
  const [result, hasMap] = [resultViewOf(job), useHasMap(job)];
  const tabs = {
    Overview: linkTo(job.id),
    ...(result && { [result.title]: linkTo(job.id, result.tab) }),
    ...(hasMap && { Map: linkTo(job.id, 'map') }),
    Log: linkTo(job.id, 'log'),
    Spending: linkTo(job.id, 'spending'),
    Report: linkTo(job.id, 'report'),
    Files: linkTo(job.id, 'files'),
  };
  return <Tabs label="This job" tabs={tabs} current={current} />;
}

export function JobView({
  id,
  tab = 'overview',
  query,
}: {
  id: string;
  tab?: string;
  query: URLSearchParams;
}): JSX.Element {
  const live = useLive(id, () => client.getJob(id), { isBusy });
  return (
    <Loaded live={live}>
      {(job) => (
        <>
          <Title text={nameOf(job)}>
            <Status of={job.status} />
            <a class="button push" href={linkTo(job.partOf ?? id, 'rerun')}>
              Run again
            </a>
            {!isFinal(job.status) && !job.parts?.stopping && (
              <Action
                label="Cancel"
                confirm="Cancel this job"
                run={() => client.cancelJob(id).then(live.refresh)}
              />
            )}
          </Title>
          <JobTabs job={job} current={tab} />
          <Tab job={job} tab={tab} query={query} />
        </>
      )}
    </Loaded>
  );
}
