/** Chooses the job whose map is shown beside this one. */
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Job, JobFilter } from '../../client/core/types';
import { moment } from '../../display/format';
import { client } from '../api';
import { Loaded, nameOf } from '../elements';
import { go, linkWith } from '../route';
import { useLive } from '../use-live';
import { hasRaster } from './has-map';

const MAX_SCANNED = 300;
const MAX_OFFERED = 30;

/** The newest. A name or an id also finds older ones. */
async function mapsBeside({ id }: Job, sought: string): Promise<Job[]> {
  const found = new Map<string, Job>();
  const filters: JobFilter[] = sought ? [{ search: sought }, { name: sought }, {}] : [{}];
  for (const filter of filters) {
    let scanned = 0;
    for await (const job of client.listJobs({ ...filter, status: 'succeeded' })) {
      // A command may have written a map too, which only its files would tell.
      const isNamed = [job.id, job.name].includes(sought);
      const isLike = hasRaster(job) && nameOf(job).toLowerCase().includes(sought.toLowerCase());
      if (job.id !== id && (isNamed || isLike)) found.set(job.id, job);
      if (++scanned === MAX_SCANNED || found.size >= MAX_OFFERED) break;
    }
  }
  return [...found.values()];
}

function Offers({ job }: { job: Job }): JSX.Element {
  const [sought, setSought] = useState('');
  const live = useLive(sought, () => mapsBeside(job, sought), { isSettled: () => true });
  return (
    <div class="map-offers" role="group" aria-label="Other maps">
      <input
        type="search"
        aria-label="Name or id of a map"
        placeholder="Name or id, then Enter"
        onChange={({ currentTarget }) => setSought(currentTarget.value.trim())}
      />
      <Loaded live={live}>
        {(jobs) =>
          jobs.length === 0 ? (
            <p>No other map was found.</p>
          ) : (
            <ul>
              {jobs.map((one) => (
                <li key={one.id}>
                  <a href={linkWith({ with: one.id })}>{nameOf(one)}</a>{' '}
                  <span class="faint">
                    {moment(one.createdAt)} · {one.id}
                  </span>
                </li>
              ))}
            </ul>
          )
        }
      </Loaded>
    </div>
  );
}

export function OtherMap({ job, isShown }: { job: Job; isShown: boolean }): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <button
        type="button"
        class="push"
        aria-expanded={isShown ? undefined : isOpen}
        onClick={() => (isShown ? go(linkWith({ with: undefined })) : setOpen(!isOpen))}
      >
        {isShown ? 'Close the second map' : 'Compare with another map'}
      </button>
      {isOpen && <Offers job={job} />}
    </>
  );
}
