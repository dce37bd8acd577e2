import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Job } from '../../client/core/types';
import { caveatOf, cellsOf, compareJobs, mayDiffer } from '../../display/comparison';
import { client } from '../api';
import { Loaded, nameOf, Notice, Table, Title } from '../elements';
import { go, link, linkTo, setQuery } from '../route';
import { useLive } from '../use-live';

/** Lets a table's jobs be ticked, and leads to their comparison. */
export function useSelection(): { box: (job: Job) => JSX.Element; button: JSX.Element } {
  const [ids, setIds] = useState<string[]>([]);
  const toggle = (id: string): void =>
    setIds((last) => (last.includes(id) ? last.filter((one) => one !== id) : [...last, id]));
  return {
    box: (job) => (
      <input
        type="checkbox"
        aria-label={`Compare ${nameOf(job)}`}
        checked={ids.includes(job.id)}
        onChange={() => toggle(job.id)}
      />
    ),
    button: (
      <button
        type="button"
        class="push"
        disabled={ids.length < 2}
        onClick={() => go(link(['compare'], { jobs: ids.join() }))}
      >
        {ids.length < 2 ? 'Tick jobs to compare' : `Compare ${ids.length} jobs`}
      </button>
    ),
  };
}

function Comparison({ jobs, onlyDifferences }: { jobs: Job[]; onlyDifferences: boolean }): JSX.Element {
  const all = compareJobs(jobs);
  const fields = all.filter((one) => mayDiffer(one) || !onlyDifferences);
  const caveat = caveatOf(all);
  const heads = jobs.map((job) => (
    <th scope="col" class="wrap">
      <a href={linkTo(job.id)}>{nameOf(job)}</a>
    </th>
  ));
  return (
    <>
      {caveat && <Notice tone="warning" title={caveat} />}
      <section>
        <Table head={['', '', ...heads]}>
          {fields.map((one, i) => (
            <tr class={one.differs ? 'differs' : undefined}>
              <td class="faint">{one.section !== fields[i - 1]?.section && one.section}</td>
              <th scope="row">{one.differs ? <strong>{one.field} ≠</strong> : one.field}</th>
              {cellsOf(one).map((cell) => (
                <td class="wrap">{cell}</td>
              ))}
            </tr>
          ))}
        </Table>
        {fields.length === 0 && <p>These jobs do not differ.</p>}
      </section>
    </>
  );
}

export function CompareView({ query }: { query: URLSearchParams }): JSX.Element {
  const ids = (query.get('jobs') ?? '').split(',').filter(Boolean);
  const onlyDifferences = query.has('differences');
  const live = useLive(ids.join(), () => Promise.all(ids.map((id) => client.getJob(id))));
  return (
    <>
      <Title text="Compare">
        <label class="push">
          <input
            type="checkbox"
            checked={onlyDifferences}
            onChange={() => setQuery({ differences: onlyDifferences ? undefined : 'only' })}
          />{' '}
          Only what differs
        </label>
      </Title>
      {ids.length < 2 ? (
        <p>
          Tick two or more jobs in <a href={link([])}>the list</a>.
        </p>
      ) : (
        <Loaded live={live}>{(jobs) => <Comparison jobs={jobs} onlyDifferences={onlyDifferences} />}</Loaded>
      )}
    </>
  );
}
