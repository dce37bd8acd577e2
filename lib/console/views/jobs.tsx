import './jobs.css';
import type { JSX } from 'preact';
import { useEffect, useMemo, useState } from 'preact/hooks';
import type { Group } from '../../client/core/types';
import { MAX_PAGE_JOBS } from '../../core/api/schemas';
import { count } from '../../display/format';
import { isGroup, unlaunchedText } from '../../display/group';
import { exampleCommand } from '../api';
import { Loaded, Title } from '../elements';
import { linkWith, setQuery } from '../route';
import { useKeptPosition } from '../use-kept-position';
import { type Live, useLive } from '../use-live';
import { filterOf, FILTERS, Filters, onlyFilters } from './job-filters';
import { type Row, rowReader } from './job-rows';
import { JobTable, NEWEST_FIRST, sorted } from './job-table';
import { hasEnded } from './named';
import { TickedJobs } from './ticks';

const FIRST_ROWS = 30;
/** The plane lists by age alone, so for any other order this many are read and sorted here. */
const SORTED_ROWS = 1000;

const isFiltered = (query: URLSearchParams): boolean => FILTERS.some((name) => query.get(name)?.trim());

function FirstJob(): JSX.Element {
  // It changes when the plane restarts, or another starts beside it.
  const live = useLive('command', exampleCommand, { isBusy: () => true });
  const [copied, setCopied] = useState<string>();
  return (
    <>
      <p>
        There are no jobs yet. Paste this into a terminal to run the example on this plane, and it will show
        here.
      </p>
      <Loaded live={live}>
        {(command) => (
          <div class="command">
            <pre>{command}</pre>
            <button
              type="button"
              onClick={() => void navigator.clipboard.writeText(command).then(() => setCopied(command))}
            >
              {copied === command ? 'Copied' : 'Copy'}
            </button>
          </div>
        )}
      </Loaded>
    </>
  );
}

/** A job that is not launched has no record, so its group counts it and no list has it. */
function unlaunchedIn(query: URLSearchParams, group?: Group): string | undefined {
  if (group?.status === 'validating') return 'Its jobs are still being checked, and are not launched yet.';
  const unlaunched = group?.unlaunched;
  const isFailure = !!(query.get('code') ?? query.get('like'));
  const wanted = query.get('status') ?? (isFailure ? 'failed' : unlaunched?.status);
  return unlaunched && wanted === unlaunched.status ? unlaunchedText(unlaunched) : undefined;
}

function NoRows({ query, group }: { query: URLSearchParams; group?: Group }): JSX.Element | null {
  const hasUnlaunched = !!unlaunchedIn(query, group);
  if (!isFiltered(query))
    return !group ? <FirstJob /> : hasUnlaunched ? null : <p>No job has been launched.</p>;
  const isStatusAlone = FILTERS.every((name) => name === 'status' || !query.get(name));
  return (
    <p>
      {!hasUnlaunched ? 'Nothing matches. ' : !isStatusAlone && 'None of the others matches. '}
      {!group &&
        query.get('search') &&
        'A job inside a group is found by its whole name or id, or on the page of its group. '}
      <a href={linkWith(onlyFilters())}>Clear the filters.</a>
    </p>
  );
}

/** One more than `most`, where there are more. A read that is no longer wanted is given up. */
function useRows(query: URLSearchParams, most: number, group?: Group): Live<Row[]> {
  const subject = JSON.stringify(FILTERS.map((name) => query.get(name)));
  const version = `${most} ${group?.status}`;
  const { read, ended } = useMemo(() => {
    const ended = new AbortController();
    return {
      ended,
      read: rowReader(() => ({ ...filterOf(query), group: group?.id }), most + 1, ended.signal),
    };
  }, [subject, version]);
  const isBusy = (rows: Row[]): boolean =>
    !rows.every(hasEnded) || (group ? !hasEnded(group) : rows.length === 0 && !isFiltered(query));
  const live = useLive(subject, read, { isBusy, version });
  useEffect(() => () => ended.abort(), [ended]);
  return live;
}

/** Of one group, or else of the whole plane. */
export function JobList({ query, group }: { query: URLSearchParams; group?: Group }): JSX.Element {
  const shown = Math.max(FIRST_ROWS, Math.floor(Number(query.get('rows'))) || 0);
  const sort = query.get('sort') ?? NEWEST_FIRST;
  const most = sort === NEWEST_FIRST ? shown : Math.max(shown, SORTED_ROWS);
  const live = useRows(query, most, group);
  const unlaunched = unlaunchedIn(query, group);
  const cause = group?.failures?.find(({ exampleJobId }) => exampleJobId === query.get('like'))?.cause;
  return (
    <section aria-label="Jobs" id="jobs" class={group && isFiltered(query) ? 'filtered' : undefined}>
      <Filters query={query} cause={cause} />
      {unlaunched && <p>{unlaunched}</p>}
      <Loaded live={live}>
        {(rows) =>
          rows.length === 0 ? (
            <NoRows query={query} group={group} />
          ) : (
            <>
              <JobTable
                rows={sorted(rows.slice(0, most), sort).slice(0, shown)}
                sort={sort}
                showsGroups={!group}
              />
              {rows.filter((row) => !isGroup(row)).length > 1 && (
                <p class="faint">Tick jobs to compare them.</p>
              )}
              {rows.length > shown && (
                <p class="row faint">
                  <button type="button" onClick={() => setQuery({ rows: String(shown + MAX_PAGE_JOBS) })}>
                    Show more
                  </button>
                  {sort !== NEWEST_FIRST &&
                    rows.length > most &&
                    `Only the newest ${count(most)} are sorted.`}
                </p>
              )}
            </>
          )
        }
      </Loaded>
    </section>
  );
}

export function JobsView({ query }: { query: URLSearchParams }): JSX.Element {
  useKeptPosition();
  return (
    <>
      <Title text="Jobs" />
      <JobList query={query} />
      <TickedJobs />
    </>
  );
}
