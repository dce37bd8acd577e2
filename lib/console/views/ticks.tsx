/** The jobs that are ticked for a comparison. All lists of a browser's tab share them, so they can come from several groups. */
import './ticks.css';
import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { z } from 'zod';
import type { Job } from '../../client/core/types';
import { nameOf } from '../elements';
import { go, link } from '../route';

const KEY = 'ticks';
const ticksSchema = z.array(z.object({ id: z.string(), name: z.string() }));
type Ticks = z.infer<typeof ticksSchema>;

let ticks = ticksSchema.catch([]).parse(JSON.parse(sessionStorage.getItem(KEY) ?? '[]'));
const watchers = new Set<(ticks: Ticks) => void>();

function setTicks(next: Ticks): void {
  ticks = next;
  sessionStorage.setItem(KEY, JSON.stringify(ticks));
  for (const watcher of watchers) watcher(ticks);
}

function useTicks(): Ticks {
  const [, watcher] = useState(ticks);
  useEffect(() => {
    watchers.add(watcher);
    watcher(ticks);
    return () => watchers.delete(watcher);
  }, []);
  return ticks;
}

const untick = (id: string): void => setTicks(ticks.filter((one) => one.id !== id));

export function Tick({ job }: { job: Job }): JSX.Element {
  const isTicked = useTicks().some(({ id }) => id === job.id);
  return (
    <input
      type="checkbox"
      aria-label={`Compare ${nameOf(job)}`}
      checked={isTicked}
      onChange={() => (isTicked ? untick(job.id) : setTicks([...ticks, { id: job.id, name: nameOf(job) }]))}
    />
  );
}

/** Names every ticked job, also those that a filter hides. */
export function TickedJobs(): JSX.Element | null {
  const ticked = useTicks();
  if (ticked.length === 0) return null;
  return (
    <section class="ticked row" aria-label="Ticked">
      <div class="row">
        {ticked.map(({ id, name }) => (
          <button
            key={id}
            type="button"
            class="chip"
            title={id}
            aria-label={`Untick ${name}`}
            onClick={() => untick(id)}
          >
            <span>{name}</span>
            {ticked.some((other) => other.id !== id && other.name === name) && (
              <span class="faint">…{id.slice(-6)}</span>
            )}{' '}
            ×
          </button>
        ))}
      </div>
      <button type="button" class="push" onClick={() => setTicks([])}>
        Clear the ticks
      </button>
      <button
        type="button"
        class="primary"
        disabled={ticked.length < 2}
        onClick={() => go(link(['compare'], { jobs: ticked.map(({ id }) => id).join() }))}
      >
        {ticked.length < 2 ? 'Tick one more to compare' : `Compare ${ticked.length} jobs`}
      </button>
    </section>
  );
}
