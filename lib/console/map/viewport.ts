/**
 * One pane's OpenLayers map: its layers, its position and its pointer. Panes that share a set of peers move together.
 * Throughout this folder, a pixel is a raster's, and a dot is the screen's.
 */
import type { Coordinate } from 'ol/coordinate';
import {
  boundingExtent,
  buffer,
  containsCoordinate,
  type Extent,
  getHeight,
  getWidth,
  intersects,
} from 'ol/extent';
import { defaults as defaultInteractions } from 'ol/interaction/defaults';
import OlMap from 'ol/Map';
import Projection from 'ol/proj/Projection';
import { apply } from 'ol/transform';
import View from 'ol/View';
import { go } from '../route';
import { type Frame, metresPerUnit, northAt } from './frame';
import { MarksLayer } from './marks-layer';
import type { LonLat, Mark, Overlay } from './overlay';
import type { Box } from './raster';
import { type Drawn, type Progress, RasterLayer } from './raster-layer';

const MARGIN = 16;
/** How far one can zoom in and out, from a view of the whole. Both reach far, so that very unlike maps can be linked. */
const MAX_DOTS_PER_PIXEL = 256;
const MAX_METRES_PER_DOT = 40_000;
const LEAST_MARKS_SPAN_M = 200;

/** Longitude, latitude, and metres to a dot of the screen. For a map that is not on the Earth, all are in its own units. */
export type Position = readonly [x: number, y: number, scale: number];

export interface ShownOverlay {
  readonly overlay: Overlay;
  readonly hiddenKinds: readonly number[];
}

export interface Pointer {
  readonly place: Coordinate;
  /** Where to draw it, if the mouse is not there: it is the other pane's, a finger's or the keyboard's. */
  readonly dot?: readonly number[];
  readonly mark?: Mark;
}

export const extentOfGrid = ({ toView }: Frame, [left, top, right, bottom]: Box): Extent =>
  boundingExtent([left, right].flatMap((x) => [top, bottom].map((y) => apply(toView, [x, y]))));

export function extentOfPlaces({ earth }: Frame, places: readonly LonLat[]): Extent {
  const [left = 0, bottom = 0, right = 0, top = 0] = boundingExtent(
    places.map((one) => earth?.fromLonLat(one)).filter((one) => one !== undefined),
  );
  const more = Math.max(0, LEAST_MARKS_SPAN_M - Math.max(right - left, top - bottom)) / 2;
  return [left - more, bottom - more, right + more, top + more];
}

export class Viewport {
  progress: Progress = { isBusy: true };
  /** The position that it last put in the URL. */
  told?: string;
  private readonly map: OlMap;
  private readonly view: View;
  private readonly marks = new Map<string, MarksLayer>();
  private readonly met = new WeakMap<Viewport, boolean>();
  private raster?: RasterLayer;
  private pointed?: { place: Coordinate; isMouse: boolean };
  /** Whether it is being moved by the page, and not by the user. */
  private isSteered = false;
  /** Until it is moved, it goes on showing all when its size changes. */
  private isFitted = false;
  /** Whether the user has chosen the position, so that it is worth keeping. */
  private hasMoved = false;
  /** A short way, in the view's units. */
  private readonly step: number;

  constructor(
    target: HTMLElement,
    readonly frame: Frame,
    private readonly whole: Extent,
    private readonly peers: Set<Viewport>,
    readonly isFirst: boolean,
    private readonly on: { change: () => void; rest: () => void },
  ) {
    const [a = 1, b = 0] = frame.toView;
    const span = Math.max(getWidth(whole), getHeight(whole));
    this.step = span / 1000;
    const [left = 0, bottom = 0, right = 0, top = 0] = whole;
    const center = [(left + right) / 2, (bottom + top) / 2];
    this.view = new View({
      projection: new Projection({ code: 'own', units: 'pixels' }),
      center,
      resolution: this.step,
      minResolution: Math.hypot(a, b) / MAX_DOTS_PER_PIXEL,
      maxResolution: Math.max(span / 16, (frame.earth && MAX_METRES_PER_DOT / this.unitAt(center)) || 0),
      constrainRotation: false,
      multiWorld: true,
    });
    const interactions = defaultInteractions({ altShiftDragRotate: false, pinchRotate: false });
    this.map = new OlMap({ target, view: this.view, controls: [], interactions });
    this.follow(target);
    peers.add(this);
  }

  dispose(): void {
    this.peers.delete(this);
    this.raster?.dispose();
    this.map.dispose();
  }

  get position(): Position | undefined {
    const [centre = [], resolution = 1] = [this.view.getCenter(), this.view.getResolution()];
    const [x = NaN, y = NaN] = this.shared(centre) ?? [];
    const scale = resolution * this.unitAt(centre);
    return Number.isFinite(x + y + scale) ? [x, y, scale] : undefined;
  }

  get pointer(): Pointer | undefined {
    if (!this.pointed) return undefined;
    const { place, isMouse } = this.pointed;
    const marks = [...this.marks.values()].map((layer) =>
      layer.markAt(place, this.view.getResolution() ?? 1),
    );
    const dot = isMouse ? undefined : (this.map.getPixelFromCoordinate(place) ?? undefined);
    return { place, dot, mark: marks.findLast((mark) => mark !== undefined) };
  }

  /** Whether nothing of the map is in view. */
  get isAstray(): boolean {
    return !intersects(this.whole, this.view.calculateExtent(this.map.getSize()));
  }

  /** Those with which it has places in common. */
  get linked(): Viewport[] {
    return [...this.peers].filter((peer) => this.meets(peer));
  }

  private meets(peer: Viewport): boolean {
    const isAlike = peer !== this && !peer.frame.earth === !this.frame.earth;
    const meets = this.met.get(peer) ?? (isAlike && (this.reaches(peer) || peer.reaches(this)));
    this.met.set(peer, meets);
    return meets;
  }

  /** Whether any of some places all over its map lies in the other's, or next to it. */
  private reaches(peer: Viewport): boolean {
    const [left = 0, bottom = 0] = this.whole;
    const [shares, near] = [[0, 0.25, 0.5, 0.75, 1], buffer(peer.whole, 250 * peer.step)];
    return shares.some((across) =>
      shares.some((up) => {
        const shared = this.shared([
          left + across * getWidth(this.whole),
          bottom + up * getHeight(this.whole),
        ]);
        const place = shared && peer.own(shared);
        return place && containsCoordinate(near, place);
      }),
    );
  }

  showRaster(drawn?: Drawn, isBusy = !!drawn): void {
    if (this.raster) this.map.removeLayer(this.raster)?.dispose();
    const report = (progress: Progress): void => {
      this.progress = progress;
      this.on.change();
    };
    this.raster = drawn && new RasterLayer(drawn, this.frame.toView, report);
    if (this.raster) this.map.getLayers().insertAt(0, this.raster);
    report({ isBusy });
  }

  showOverlays(shown: readonly ShownOverlay[]): void {
    const { earth } = this.frame;
    const before = new Map(this.marks);
    this.marks.clear();
    for (const { overlay, hiddenKinds } of shown) {
      const layer = before.get(overlay.title) ?? (earth && new MarksLayer(earth));
      if (!layer) continue;
      if (!before.delete(overlay.title)) this.map.addLayer(layer);
      this.marks.set(overlay.title, layer);
      layer.setZIndex(this.marks.size);
      layer.show(overlay, hiddenKinds);
    }
    for (const layer of before.values()) this.map.removeLayer(layer)?.dispose();
    this.on.change();
  }

  /** The peers follow. */
  showWhole(): void {
    this.view.fit(this.whole, { padding: [MARGIN, MARGIN, MARGIN, MARGIN] });
  }

  zoomBy(steps: number): void {
    this.view.adjustZoom(steps);
  }

  /** Without leading its peers. Gives whether it has such a place. */
  private moveTo([x, y, scale]: Position): boolean {
    const centre = this.own([x, y]);
    const resolution = centre ? scale / this.unitAt(centre) : NaN;
    if (!(resolution > 0 && resolution < Infinity)) return false;
    // In two systems north can lie at different angles. The second pane turns to match the first.
    const first = this.linked.find(({ isFirst }) => isFirst);
    const [ours, theirs] = [this.frame.earth, first?.frame.earth];
    const turn = ours && theirs ? northAt(ours, [x, y]) - northAt(theirs, [x, y]) : 0;
    this.isFitted = false;
    this.steered(() => {
      this.view.setCenter(centre);
      this.view.setResolution(resolution);
      this.view.setRotation(Math.abs(turn) > 1e-3 ? turn : 0);
    });
    return true;
  }

  /** The first pane takes the position that is asked for, and the second the first one's. Failing that, they show all. */
  begin(asked?: Position): void {
    const position = this.isFirst ? asked : this.linked[0]?.position;
    this.told = undefined;
    this.isFitted = !position || !this.moveTo(position);
    if (this.isFitted) this.steered(() => this.showWhole());
    if (this.isFirst) this.lead();
  }

  /** Brings the linked panes to its own position. */
  private lead(): void {
    const { position } = this;
    for (const peer of this.linked) if (position) peer.moveTo(position);
  }

  private steered(move: () => void): void {
    this.isSteered = true;
    move();
    this.isSteered = false;
  }

  /** A unit of the view, in the terms of a `Position`'s scale. */
  private unitAt(place: Coordinate): number {
    return this.frame.earth ? metresPerUnit(this.frame.earth, place, this.step) : 1;
  }

  /** From the view's coordinates to those that all panes understand, as in a `Position`. `own` leads back. */
  private shared(place: Coordinate): readonly number[] | undefined {
    return this.frame.earth ? this.frame.earth.toLonLat(place) : place;
  }

  private own([x = 0, y = 0]: readonly number[]): Coordinate | undefined {
    return this.frame.earth ? this.frame.earth.fromLonLat([x, y]) : [x, y];
  }

  private point(place: Coordinate | undefined, isMouse = false): void {
    const shared = place && this.shared(place);
    for (const pane of [this, ...this.linked]) {
      const own = pane === this ? place : shared && pane.own(shared);
      pane.pointed = own && { place: own, isMouse: isMouse && pane === this };
      pane.on.change();
    }
  }

  private follow(target: HTMLElement): void {
    let isKeyboard = false;
    this.view.on(['change:center', 'change:resolution'], () => {
      if (this.isSteered) return;
      [this.hasMoved, this.isFitted] = [true, false];
      this.lead();
      if (isKeyboard) this.point(this.view.getCenter());
    });
    this.map.on(
      'change:size',
      () => this.isFitted && this.map.getSize()?.every((side) => side > 2 * MARGIN) && this.begin(),
    );
    this.map.on('postrender', this.on.change);
    this.map.on('moveend', () => {
      if (this.hasMoved) this.on.rest();
      this.hasMoved = false;
    });
    this.map.on('pointermove', ({ coordinate, dragging }) => {
      isKeyboard = false;
      if (!dragging) this.point(coordinate, true);
    });
    this.map.on('singleclick', ({ coordinate, originalEvent }) => {
      this.point(coordinate, (originalEvent as PointerEvent).pointerType === 'mouse');
      const href = this.pointer?.mark?.href;
      if (href) go(href);
    });
    this.map
      .getViewport()
      ?.addEventListener(
        'pointerleave',
        ({ pointerType }) => pointerType === 'mouse' && this.point(undefined),
      );
    target.onkeydown = ({ key }) => {
      const href = this.pointer?.mark?.href;
      if (key === 'Enter' && href) go(href);
      isKeyboard = /^(Arrow|[-+]$)/.test(key);
      if (isKeyboard) this.point(this.view.getCenter());
    };
  }
}
