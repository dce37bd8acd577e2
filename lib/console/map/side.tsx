/** One job's map and overlays, with their legends. */
import type { JSX } from 'preact';
import { useEffect, useMemo } from 'preact/hooks';
import type { Job } from '../../client/core/types';
import { isFinal } from '../../core/records/job';
import { nameOf, Notice, Trouble } from '../elements';
import { linkTo } from '../route';
import { useLive } from '../use-live';
import { colouredLike, displayOf, overlayOn } from './display';
import { frameAround } from './frame';
import { useLayers } from './layers';
import { ClassLegend, OverlayLegend, RampLegend, useSwitches } from './legend';
import { type OpenMap, openMap } from './open-map';
import type { Overlay } from './overlay';
import { Pane, type Stage } from './pane';
import { extentOfGrid, extentOfPlaces, type Viewport } from './viewport';

interface SideProps {
  readonly job: Job;
  readonly query: URLSearchParams;
  readonly peers: Set<Viewport>;
  /** The first side tells of its map, and the second is given that. */
  readonly onOpen?: (map?: OpenMap) => void;
  readonly first?: OpenMap;
}

function stageOf(map: OpenMap | undefined, overlays: readonly Overlay[]): Stage | undefined {
  if (map) return { frame: map.frame, whole: extentOfGrid(map.frame, map.box) };
  const places = overlays.flatMap(({ marks }) => marks.flatMap(({ at }) => at));
  const frame = frameAround(places);
  const whole = extentOfPlaces(frame, places);
  return whole.every(Number.isFinite) ? { frame, whole } : undefined;
}

function Absence({ job }: { job: Job }): JSX.Element {
  if (!isFinal(job.status)) return <p>There is no map yet. It will show here.</p>;
  return (
    <p>
      This job has left no map. See <a href={linkTo(job.id)}>how it ended</a>.
    </p>
  );
}

function Caveats({ map, hasMarks }: { map: OpenMap; hasMarks: boolean }): JSX.Element {
  const { earth, toOwn } = map.frame;
  const lack = toOwn
    ? 'has no coordinate system that the console knows'
    : 'has no transform, and is shown as it is stored';
  return (
    <>
      {map.faults.map((fault) => (
        <Notice tone="warning" title="The legend may be incomplete">
          <p>{fault}</p>
        </Notice>
      ))}
      {earth?.isRough && hasMarks && (
        <p class="faint">
          The console knows this map's datum only roughly, so what is drawn over it may be off by 100 m or
          more.
        </p>
      )}
      {!earth && (
        <p class="faint">
          This map {lack}. So it has no scale or longitudes{hasMarks && ', and nothing is drawn over it'}.
        </p>
      )}
    </>
  );
}

export function Side({ job, query, peers, onOpen, first }: SideProps): JSX.Element {
  const { mapOf, overlays: given, isLoading, notice } = useLayers(job);
  const opened = useLive(mapOf ?? '', async () => ({ map: mapOf ? await openMap(mapOf) : undefined }), {
    isSettled: () => true,
  });
  const [own, isOpening] = [opened.value?.map, !opened.value && !opened.error];
  useEffect(() => onOpen?.(own), [own]);
  const map = useMemo(() => own && colouredLike(own, first), [own, first]);
  const overlays = useMemo(
    () => given.map((overlay) => overlayOn(map ?? first, overlay)),
    [map, first, given],
  );
  const [layer, only] = [query.get('layer') ?? '', query.get('class') ?? undefined];
  const display = useMemo(() => map && displayOf(map, layer, only), [map, layer, only]);
  const hasMarks = overlays.some(({ marks }) => marks.length > 0);
  const stage = useMemo(
    () => (isOpening ? undefined : stageOf(own, overlays)),
    [own, isOpening, !own && hasMarks],
  );
  const switches = useSwitches();
  const shown = overlays
    .filter((overlay) => switches.isOn(overlay))
    .map((overlay) => ({
      overlay,
      hiddenKinds: [...overlay.kinds.keys()].filter((kind) => !switches.isOn(overlay, kind)),
    }));
  const isWaiting = isOpening || isLoading;
  return (
    <>
      {notice}
      {opened.error && <Trouble error={opened.error} />}
      {map && <Caveats map={map} hasMarks={hasMarks} />}
      {!stage && isWaiting && (
        <p class="faint" role="status">
          Loading…
        </p>
      )}
      {!stage && !isWaiting && !notice && !opened.error && <Absence job={job} />}
      {stage && (
        <div class="map-side">
          <Pane
            name={nameOf(job)}
            {...{ stage, map, display, peers }}
            overlays={shown}
            at={onOpen && query.get('at')}
          />
          <div class="map-legends">
            {display?.ramp ? (
              <RampLegend {...display.ramp} />
            ) : (
              map && <ClassLegend classes={map.classes} only={only} />
            )}
            {overlays.map((overlay) => (
              <OverlayLegend key={overlay.title} overlay={overlay} switches={switches} />
            ))}
          </div>
        </div>
      )}
    </>
  );
}
