import './compare.css';
import type { JSX } from 'preact';
import { isFinal } from '../../core/records/job';
import { caveatOf, cellsOf, type ComparedJob, compareJobs, mayDiffer } from '../../display/comparison';
import { moment } from '../../display/format';
import { client } from '../api';
import { Loaded, nameOf, Notice, Switch, Table, Title } from '../elements';
import { hasRaster } from '../map/has-map';
import { link, linkTo } from '../route';
import { useLive } from '../use-live';
import { asDelivered } from './tuned';

const LONG_FIELD = 16;

/** From the first map to each of the others. */
function MapLinks({ jobs }: { jobs: ComparedJob[] }): JSX.Element | null {
  const [first, ...others] = jobs.filter(hasRaster);
  if (!first || others.length === 0) return null;
  return (
    <p class="row">
      {others.map((other) => (
        <a key={other.id} class="button" href={link(['jobs', first.id, 'map'], { with: other.id })}>
          {others.length === 1
            ? 'See the two maps side by side'
            : `See ${nameOf(first)} beside ${nameOf(other)}`}
        </a>
      ))}
    </p>
  );
}

function Comparison({
  jobs,
  onlyDifferences,
}: {
  jobs: ComparedJob[];
  onlyDifferences: boolean;
}): JSX.Element {
  const all = compareJobs(jobs);
  const fields = all.filter((one) => mayDiffer(one) || !onlyDifferences);
  const caveat = caveatOf(all);
  const heads = jobs.map((job) => (
    <th scope="col" class="wrap">
      <a href={linkTo(job.id)}>{nameOf(job)}</a>
      {nameOf(job) !== job.id && <small class="id">{job.id}</small>}
      <small class="id">{moment(job.createdAt)}</small>
    </th>
  ));
  return (
    <>
      {caveat && <Notice tone="warning" title={caveat} />}
      <MapLinks jobs={jobs} />
      <section class="comparison">
        <Table head={['', ...heads]}>
          {fields.map((one, i) => (
            <>
              {one.section !== fields[i - 1]?.section && (
                <tr class="heading">
                  <th scope="rowgroup" colSpan={jobs.length + 1}>
                    {one.section}
                  </th>
                </tr>
              )}
              <tr class={one.differs ? 'differs' : undefined}>
                <th scope="row" class={one.field.length > LONG_FIELD ? 'long' : undefined}>
                  {one.differs ? <strong>{one.field} ≠</strong> : one.field}
                </th>
                {cellsOf(one).map((cell) => (
                  <td class="wrap">{cell}</td>
                ))}
              </tr>
            </>
          ))}
        </Table>
        {fields.length === 0 && <p>These jobs do not differ.</p>}
        {jobs.some(({ tunedParams }) => tunedParams) && (
          <p class="faint">
            Where a search chose the parameters, these are the ones of the model that it delivered. A dash is
            a default.
          </p>
        )}
      </section>
    </>
  );
}

export function CompareView({ query }: { query: URLSearchParams }): JSX.Element {
  const ids = [...new Set((query.get('jobs') ?? '').split(',').filter(Boolean))];
  const onlyDifferences = query.has('differences');
  const live = useLive(ids.join(), () => Promise.all(ids.map((id) => client.getJob(id).then(asDelivered))), {
    isBusy: (jobs) => jobs.some(({ status }) => !isFinal(status)),
  });
  return (
    <>
      <Title text="Compare">
        <span class="push" />
        <Switch label="Only what differs" name="differences" value="only" isOn={onlyDifferences} />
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
