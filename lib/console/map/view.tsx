/** A job's map, or two side by side. This is where the map's own script begins, which only this view loads. */
import '../no-eval';
import './map.css';
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Job } from '../../client/core/types';
import { isFinal } from '../../core/records/job';
import { client } from '../api';
import { Choice, Loaded, nameOf } from '../elements';
import { linkTo, setQuery } from '../route';
import { useLive } from '../use-live';
import { layersOf } from './display';
import type { OpenMap } from './open-map';
import { OtherMap } from './other-map';
import { Side } from './side';
import type { Viewport } from './viewport';

const Heading = ({ job }: { job: Job }): JSX.Element => (
  <h2>
    <a href={linkTo(job.id)}>{nameOf(job)}</a> <span class="faint">{job.id}</span>
  </h2>
);

function Second(props: {
  id: string;
  query: URLSearchParams;
  peers: Set<Viewport>;
  first?: OpenMap;
}): JSX.Element {
  const hasEnded = ({ status }: Job): boolean => isFinal(status);
  const live = useLive(props.id, () => client.getJob(props.id), { isBusy: () => true, isSettled: hasEnded });
  return (
    <div role="group" aria-label="Second map">
      <Loaded live={live}>
        {(job) => (
          <>
            <Heading job={job} />
            <Side {...props} job={job} />
          </>
        )}
      </Loaded>
    </div>
  );
}

export function MapView({ job, query }: { job: Job; query: URLSearchParams }): JSX.Element {
  const [peers] = useState(() => new Set<Viewport>());
  const [first, setFirst] = useState<OpenMap>();
  const [otherId, layer, layers] = [
    query.get('with'),
    query.get('layer') ?? '',
    first ? layersOf(first) : [],
  ];
  return (
    <section aria-label="Map" class="map">
      <div class="row fields">
        {layers.length > 0 && (
          <Choice
            label="Layer"
            name="layer"
            value={layers.includes(layer) ? layer : ''}
            options={layers}
            none="Prediction"
          />
        )}
        {query.has('class') && (
          <button type="button" onClick={() => setQuery({ class: undefined })}>
            Show all classes
          </button>
        )}
        <OtherMap key={otherId} job={job} isShown={!!otherId} />
      </div>
      <div class={otherId ? 'map-pair' : undefined}>
        <div role="group" aria-label="This map">
          {otherId && <Heading job={job} />}
          <Side job={job} query={query} peers={peers} onOpen={setFirst} />
        </div>
        {otherId && <Second key={otherId} id={otherId} query={query} peers={peers} first={first} />}
      </div>
    </section>
  );
}
