/** The picture itself, with its buttons, its scale bar and what lies under the pointer. */
import type { JSX } from 'preact';
import { useEffect, useLayoutEffect, useReducer, useRef, useState } from 'preact/hooks';
import type { Extent } from 'ol/extent';
import { Trouble } from '../elements';
import { currentRoute, setQuery } from '../route';
import { asError } from '../use-live';
import type { Display } from './display';
import { figure, roundLength } from './figures';
import type { Frame } from './frame';
import type { OpenMap } from './open-map';
import { Readout } from './readout';
import { type Position, type ShownOverlay, Viewport } from './viewport';

const MAX_BAR_DOTS = 120;

/** What a pane shows first, and in which coordinates. */
export interface Stage {
  readonly frame: Frame;
  readonly whole: Extent;
}

interface PaneProps {
  readonly name: string;
  readonly stage: Stage;
  readonly map?: OpenMap;
  readonly display?: Display;
  readonly overlays: readonly ShownOverlay[];
  readonly peers: Set<Viewport>;
  /** The position in the URL, which is the first pane's. The second is given none, and follows the first. */
  readonly at?: string | null;
}

const textOf = (position?: Position): string | undefined =>
  position?.map((part, index) => Number(index < 2 ? part.toFixed(7) : part.toPrecision(4))).join();

function positionIn(text?: string | null): Position | undefined {
  const [x = NaN, y = NaN, scale = NaN] = text?.split(',').map(Number) ?? [];
  return Math.abs(x) + Math.abs(y) + scale < 1e13 ? [x, y, scale] : undefined;
}

function ScaleBar({ metresPerDot }: { metresPerDot: number }): JSX.Element {
  const metres = roundLength(MAX_BAR_DOTS * metresPerDot);
  return (
    <div class="map-scale" style={{ width: `${metres / metresPerDot}px` }}>
      {metres >= 1000 ? `${figure(metres / 1000)} km` : `${figure(metres)} m`}
    </div>
  );
}

function useViewport(target: { current: HTMLElement | null }, { stage, peers, at }: PaneProps) {
  const [viewport, setViewport] = useState<Viewport>();
  const [, redraw] = useReducer((count: number) => count + 1, 0);
  const isFirst = at !== undefined;
  useLayoutEffect(() => {
    if (!target.current) return;
    const page = currentRoute().path.join();
    const made: Viewport = new Viewport(target.current, stage.frame, stage.whole, peers, isFirst, {
      change: () => redraw(undefined),
      rest: () => {
        const first = [made, ...made.linked].find((one) => one.isFirst);
        if (!first || currentRoute().path.join() !== page) return;
        first.told = textOf(first.position);
        setQuery({ at: first.told });
      },
    });
    setViewport(made);
    return () => made.dispose();
  }, [stage]);
  useLayoutEffect(() => {
    // By the time that its own position comes back, the user may have moved on.
    if (!at || at !== viewport?.told) viewport?.begin(positionIn(at));
  }, [viewport, at]);
  return viewport;
}

/** Gives what kept its files from being found. */
function useRaster(viewport?: Viewport, display?: Display): Error | undefined {
  const [failure, setFailure] = useState<{ display: Display; error: Error }>();
  useEffect(() => {
    let isCurrent = true;
    viewport?.showRaster(undefined, !!display);
    display?.raster().then(
      (raster) => isCurrent && viewport?.showRaster({ ...display, raster }),
      (thrown: unknown) => {
        setFailure({ display, error: asError(thrown) });
        if (isCurrent) viewport?.showRaster(undefined);
      },
    );
    return () => void (isCurrent = false);
  }, [viewport, display]);
  return failure?.display === display ? failure?.error : undefined;
}

function hintFor(viewport: Viewport): string | undefined {
  if (viewport.isAstray) return 'There is nothing here. "All" goes back.';
  if (viewport.progress.isTooFar) return 'Zoom in to see this layer.';
  return viewport.progress.isBusy ? 'Loading…' : undefined;
}

export function Pane(props: PaneProps): JSX.Element {
  const { name, stage, map, display, overlays, peers } = props;
  const target = useRef<HTMLDivElement>(null);
  const viewport = useViewport(target, props);
  const error = useRaster(viewport, display) ?? viewport?.progress.error;
  useEffect(() => viewport?.showOverlays(overlays), [viewport, overlays]);
  const [pointer, position, hint] = [viewport?.pointer, viewport?.position, viewport && hintFor(viewport)];
  const button = (label: string, text: string, act: () => void): JSX.Element => (
    <button type="button" aria-label={label} title={label} onClick={act}>
      {text}
    </button>
  );
  return (
    <div class="map-main">
      <div class={`map-pane ${map ? 'with-raster' : ''}`} aria-busy={viewport?.progress.isBusy ?? true}>
        <div
          ref={target}
          class={`map-canvas ${pointer?.mark?.href ? 'on-link' : ''}`}
          role="application"
          aria-label={`The map of ${name}`}
          tabIndex={0}
        />
        <div class="map-buttons">
          {button('Zoom in', '+', () => viewport?.zoomBy(1))}
          {button('Zoom out', '−', () => viewport?.zoomBy(-1))}
          {button('Show all', 'All', () => viewport?.showWhole())}
        </div>
        {stage.frame.earth && position && <ScaleBar metresPerDot={position[2]} />}
        {hint && <div class="map-hint">{hint}</div>}
        {pointer?.dot && (
          <div class="map-cross" style={{ left: `${pointer.dot[0]}px`, top: `${pointer.dot[1]}px` }} />
        )}
      </div>
      {error && <Trouble error={error} />}
      {peers.size > 1 && !viewport?.isFirst && viewport?.linked.length === 0 && (
        <p class="faint">The two maps have no known place in common, so each moves by itself.</p>
      )}
      <Readout frame={stage.frame} map={map} display={display} pointer={pointer} />
    </div>
  );
}
