import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { z } from 'zod';
import { queryOf } from '../../client/core/client';
import { CatherdError } from '../../client/core/error';
import type { Query } from '../../client/core/transport';
import type { JobFilter } from '../../client/core/types';
import { parseSince, parseTag, SINCE_FORMS } from '../../core/api/filter-text';
import { groupPageSchema, jobPageSchema, MAX_PAGE_JOBS } from '../../core/api/schemas';
import { JOB_STATUSES } from '../../core/records/job';
import { transport } from '../api';
import { Choice, Loaded, Title } from '../elements';
import { link, setQuery } from '../route';
import { useLive } from '../use-live';
import { useSelection } from './compare';
import { JobTable, type Row, sorted } from './job-table';

const FIRST_ROWS = 30;
const FIELDS = {
  name: { label: 'Name', example: 'the whole name' },
  tag: { label: 'Tag', example: 'key=value' },
  code: { label: 'Error code', example: 'OUT_OF_MEMORY' },
  since: { label: 'Since', example: '12h, 7d or a date' },
};

function filterOf(query: URLSearchParams): JobFilter {
  const [name, tag, code, since] = Object.keys(FIELDS).map((field) => query.get(field)?.trim() || undefined);
  const [pair, from] = [tag ? parseTag(tag) : undefined, since ? parseSince(since, Date.now()) : undefined];
  const complaint =
    tag && !pair ? 'A tag must be KEY=VALUE.' : since && !from && `"Since" must be ${SINCE_FORMS}.`;
  if (complaint) throw new CatherdError('BAD_REQUEST', complaint, { status: 400 });
  const status = JOB_STATUSES.find((one) => one === query.get('status'));
  return { name, code, status, since: from, tags: pair && Object.fromEntries([pair]) };
}

async function newest<Page extends { cursor?: string }, Item>(
  most: number,
  [schema, path, query]: [z.ZodType<Page>, string, Query],
  itemsOf: (page: Page) => Item[],
): Promise<Item[]> {
  const items: Item[] = [];
  for await (const page of transport.pages(schema, path, { ...query, limit: Math.min(most, MAX_PAGE_JOBS) }))
    if (items.push(...itemsOf(page)) >= most) break;
  return items;
}

/** A group is one row. Its jobs are listed only where they are asked for: by name, by code, by a tag of their own or by their group. */
async function readRows(filter: JobFilter, most: number): Promise<Row[]> {
  const { name, since, tags, status, code, group } = filter;
  const standalone = !name && !code && !group;
  const readJobs = (only: JobFilter) =>
    newest(most, [jobPageSchema, '/v1/jobs', queryOf({ ...filter, ...only })], (page) => page.jobs);
  const [jobs, tagged, groups] = await Promise.all([
    readJobs({ standalone }),
    standalone && tags ? readJobs({}) : [],
    code || group
      ? []
      : newest(most, [groupPageSchema, '/v1/groups', queryOf({ name, since, tags })], (page) =>
          page.groups.filter(({ counts, partsOf }) => !partsOf && (!status || counts[status] > 0)),
        ),
  ]);
  const members = tagged.filter((job) => job.groupId && !groups.some(({ id }) => id === job.groupId));
  return sorted([...jobs, ...members, ...groups]).slice(0, most);
}

const isUnderWay = ({ status }: Row): boolean =>
  ['validating', 'queued', 'waiting', 'running'].includes(status);

/** Takes effect on Enter, or when it is left. */
function Field({ name, example, value }: { name: string; example: string; value: string }): JSX.Element {
  const [text, setText] = useState(value);
  useEffect(() => setText(value), [value]);
  return (
    <input
      placeholder={example}
      value={text}
      onInput={({ currentTarget }) => setText(currentTarget.value)}
      onChange={({ currentTarget }) => setQuery({ [name]: currentTarget.value })}
    />
  );
}

function Filters({ query }: { query: URLSearchParams }): JSX.Element {
  return (
    <>
      {Object.entries(FIELDS).map(([name, { label, example }]) => (
        <label>
          <span>{label}</span>
          <Field name={name} example={example} value={query.get(name) ?? ''} />
        </label>
      ))}
    </>
  );
}

/** Of one group, or else of the whole plane. */
export function JobList({
  query,
  group,
  version,
}: {
  query: URLSearchParams;
  group?: string;
  version?: string;
}): JSX.Element {
  const [most, setMost] = useState(FIRST_ROWS);
  const { box, button } = useSelection();
  const given = [...Object.keys(FIELDS), 'status'].map((field) => query.get(field));
  const live = useLive(JSON.stringify(given), async () => readRows({ ...filterOf(query), group }, most + 1), {
    isBusy: (rows) => (rows.length === 0 && !given.some(Boolean)) || rows.some(isUnderWay),
    version: `${most} ${version}`,
  });
  const empty = given.some(Boolean) ? (
    <p>
      Nothing matches. <a href={link(group ? ['groups', group] : [])}>Clear the filters.</a>
    </p>
  ) : group ? (
    <p>No job has been launched.</p>
  ) : (
    <p>
      There are no jobs yet. Start one with <code>catherd run SPEC</code>, and it will show here.
    </p>
  );
  return (
    <section aria-label="Jobs">
      <div class="row fields">
        <Choice label="Status" name="status" value={query.get('status')} options={JOB_STATUSES} none="any" />
        <Filters query={query} />
        {button}
      </div>
      <Loaded live={live}>
        {(rows) => (
          <>
            {rows.length === 0 ? (
              empty
            ) : (
              <JobTable rows={rows.slice(0, most)} sort={query.get('sort')} box={box} />
            )}
            {rows.length > most && (
              <p class="row faint">
                These are the newest {most}, and only they are sorted.
                <button type="button" onClick={() => setMost(most + MAX_PAGE_JOBS)}>
                  Show more
                </button>
              </p>
            )}
          </>
        )}
      </Loaded>
    </section>
  );
}

export const JobsView = ({ query }: { query: URLSearchParams }): JSX.Element => (
  <>
    <Title text="Jobs" />
    <JobList query={query} />
  </>
);
