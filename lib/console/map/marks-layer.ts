/** Draws an overlay's marks, and finds the one under the pointer. */
import type { Coordinate } from 'ol/coordinate';
import { buffer, type Extent, getCenter, getHeight, getWidth } from 'ol/extent';
import Feature, { type FeatureLike } from 'ol/Feature';
import Point from 'ol/geom/Point';
import Polygon from 'ol/geom/Polygon';
import VectorImageLayer from 'ol/layer/VectorImage';
import type { FrameState } from 'ol/Map';
import VectorSource from 'ol/source/Vector';
import Circle from 'ol/style/Circle';
import Fill from 'ol/style/Fill';
import RegularShape from 'ol/style/RegularShape';
import Stroke from 'ol/style/Stroke';
import Style from 'ol/style/Style';
import type { Earth } from './frame';
import type { Mark, Overlay, Shape } from './overlay';

/** In dots of the screen: how near the pointer must come to a point, and how small an area may be drawn. */
const REACH = 7;
const LEAST_AREA = 5;
const DARK = '#10141a';
const RANK: Record<Shape, number> = { area: 0, ring: 1, dot: 2, cross: 3 };

class Placed extends Feature<Point | Polygon> {
  constructor(
    geometry: Point | Polygon,
    readonly mark: Mark,
    readonly shape: Shape,
  ) {
    super(geometry);
  }

  get box(): Extent {
    return this.getGeometry()?.getExtent() ?? [];
  }

  isPointAt(resolution: number): boolean {
    return Math.max(getWidth(this.box), getHeight(this.box)) < LEAST_AREA * resolution;
  }
}

const stroke = (color: string, width: number): Stroke => new Stroke({ color, width });
const fill = (color: string): Fill => new Fill({ color });

const cross = (radius: number, color: string, width: number): RegularShape =>
  new RegularShape({ points: 4, radius, radius2: 0, angle: Math.PI / 4, stroke: stroke(color, width) });
const dot = (radius: number, colour: string, line?: Stroke): Circle =>
  new Circle({ radius, fill: fill(colour), stroke: line });
const ring = (radius: number, colour: string, width: number): Circle =>
  new Circle({ radius, stroke: stroke(colour, width) });
const square = (colour: string): RegularShape =>
  new RegularShape({ points: 4, radius: 4, angle: Math.PI / 4, fill: fill(colour) });

type Images = Record<Shape, (colour: string) => RegularShape[]>;

/** A mark often lies on its own colour, so it is cased in dark and in white. */
const LARGE: Images = {
  dot: (colour) => [dot(5, '#fff'), dot(3.5, colour, stroke(DARK, 1))],
  ring: (colour) => [ring(4, '#fff', 4.5), ring(4, DARK, 3), ring(4, colour, 1.5)],
  cross: (colour) => [cross(6, '#fff', 6.5), cross(6, DARK, 4.5), cross(6, colour, 2.2)],
  area: (colour) => [square(colour)],
};
/** In a crowd, large marks would hide each other and the map. Each image is an even number of dots wide, or they would not line up. */
const SMALL: Images = {
  dot: (colour) => [dot(3.6, '#fff'), dot(2.8, DARK), dot(2, colour)],
  ring: (colour) => [ring(2.6, '#fff', 2), ring(2.1, DARK, 1.7), ring(2.1, colour, 1)],
  cross: (colour) => [cross(4, '#fff', 4.5), cross(3.5, DARK, 3), cross(3.5, colour, 1.3)],
  area: LARGE.area,
};

function pointStyles(shape: Shape, colour: string, images: Images): Style[] {
  const geometry = (feature: FeatureLike) => new Point(getCenter((feature as Placed).box));
  // All of a crowd's casings lie under all of its colours, which they would otherwise blot out.
  const zIndex = (layer: number): number => RANK[shape] + (images === SMALL ? layer / 3 : 0);
  return images[shape](colour).map(
    (image, layer) => new Style({ image, zIndex: zIndex(layer), ...(shape === 'area' && { geometry }) }),
  );
}

export class MarksLayer extends VectorImageLayer<VectorSource<Placed>> {
  private readonly styles = new Map<string, Style[]>();
  /** Parts change their status every few seconds, but not their place. */
  private readonly geometries = new WeakMap<Mark['at'], Point | Polygon>();
  private overlay?: Overlay;
  private look?: string;
  private isCrowded = false;
  /** The extent for which that was last judged. */
  private judged?: string;

  constructor(private readonly earth: Earth) {
    super({ className: 'map-marks', renderBuffer: 2 * REACH });
    this.setStyle((feature, resolution) => this.styleOf(feature as Placed, resolution));
  }

  show(overlay: Overlay, hiddenKinds: readonly number[]): void {
    const look = JSON.stringify([overlay.kinds.map(({ colour, shape }) => [colour, shape]), hiddenKinds]);
    if (overlay.marks === this.overlay?.marks && look === this.look) return;
    [this.overlay, this.look, this.judged] = [overlay, look, undefined];
    const hidden = new Set(hiddenKinds);
    const features = overlay.marks.flatMap((mark) => {
      const [kind, geometry] = [
        overlay.kinds[mark.kind],
        mark.isHidden || hidden.has(mark.kind) ? undefined : this.geometryOf(mark),
      ];
      return kind && geometry ? [new Placed(geometry, mark, mark.shape ?? kind.shape)] : [];
    });
    this.setSource(new VectorSource({ features, wrapX: false }));
  }

  override render(frame: FrameState | null, target: HTMLElement): HTMLElement | null {
    const isStill = frame?.viewHints.every((moves) => moves === 0);
    if (isStill && frame?.extent && frame.extent.join() !== this.judged) {
      const wasCrowded = this.isCrowded;
      this.judged = frame.extent.join();
      this.isCrowded = this.isCrowdedIn(frame.extent, frame.viewState.resolution);
      if (this.isCrowded !== wasCrowded) this.changed();
    }
    return super.render(frame, target);
  }

  /** The topmost, and among equals the nearest. */
  markAt(place: Coordinate, resolution: number): Mark | undefined {
    const [x = 0, y = 0] = place;
    const distance = ({ box }: Placed): number => {
      const [middleX = 0, middleY = 0] = getCenter(box);
      return Math.hypot(middleX - x, middleY - y) / resolution;
    };
    const near = this.getSource()?.getFeaturesInExtent(buffer([x, y, x, y], REACH * resolution)) ?? [];
    return near
      .filter((one) =>
        one.isPointAt(resolution) ? distance(one) <= REACH : one.getGeometry()?.intersectsCoordinate(place),
      )
      .sort((one, other) => RANK[other.shape] - RANK[one.shape] || distance(one) - distance(other))[0]?.mark;
  }

  private geometryOf({ at }: Mark): Point | Polygon | undefined {
    const known = this.geometries.get(at);
    if (known) return known;
    const places = at.map((place) => this.earth.fromLonLat(place)).filter((place) => place !== undefined);
    const [first] = places;
    if (!first) return undefined;
    const geometry = places.length > 1 ? new Polygon([[...places, first]]) : new Point(first);
    this.geometries.set(at, geometry);
    return geometry;
  }

  /** Whether a third or more of the places that are marked there would lie on another. */
  private isCrowdedIn(extent: Extent, resolution: number): boolean {
    const boxes =
      this.getSource()
        ?.getFeaturesInExtent(extent)
        .map(({ box }) => box) ?? [];
    const cellOf = (part: number): number => Math.floor(part / (2 * REACH * resolution));
    const cells = new Set(boxes.map(([x = 0, y = 0]) => `${cellOf(x)} ${cellOf(y)}`));
    return cells.size < (2 / 3) * new Set(boxes.map(([x, y]) => `${x} ${y}`)).size;
  }

  private styleOf(placed: Placed, resolution: number): Style[] {
    const colour = this.overlay?.kinds[placed.mark.kind]?.colour ?? DARK;
    const isPoint = placed.isPointAt(resolution);
    const isCrowded = isPoint && this.isCrowded;
    const key = [placed.shape, colour, isPoint, isCrowded].join();
    const styles =
      this.styles.get(key) ??
      (isPoint
        ? pointStyles(placed.shape, colour, isCrowded ? SMALL : LARGE)
        : [
            new Style({
              fill: fill(`${colour}55`),
              stroke: stroke(colour, 1.5),
              zIndex: placed.mark.kind / 1000,
            }),
          ]);
    this.styles.set(key, styles);
    return styles;
  }
}
