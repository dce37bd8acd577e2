/** Draws an overlay's marks, and finds the one under the pointer. */
import type { Coordinate } from 'ol/coordinate';
import { buffer, type Extent, getCenter, getHeight, getWidth } from 'ol/extent';
import Feature, { type FeatureLike } from 'ol/Feature';
import Point from 'ol/geom/Point';
import Polygon from 'ol/geom/Polygon';
import VectorImageLayer from 'ol/layer/VectorImage';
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

/** A mark often lies on its own colour, so it is cased in dark and in white. */
function pointStyles(shape: Shape, colour: string): Style[] {
  const cross = (color: string, width: number) =>
    new RegularShape({
      points: 4,
      radius: 6,
      radius2: 0,
      angle: Math.PI / 4,
      stroke: new Stroke({ color, width, lineJoin: 'round' }),
    });
  const images = {
    dot: () => [
      new Circle({ radius: 5, fill: fill('#fff') }),
      new Circle({ radius: 3.5, fill: fill(colour), stroke: stroke(DARK, 1) }),
    ],
    ring: () =>
      [stroke('#fff', 4.5), stroke(DARK, 3), stroke(colour, 1.5)].map(
        (line) => new Circle({ radius: 4, stroke: line }),
      ),
    cross: () => [cross('#fff', 6.5), cross(DARK, 4.5), cross(colour, 2.2)],
    area: () => [new RegularShape({ points: 4, radius: 4, angle: Math.PI / 4, fill: fill(colour) })],
  }[shape]();
  const geometry = (feature: FeatureLike) => new Point(getCenter((feature as Placed).box));
  return images.map(
    (image) => new Style({ image, zIndex: RANK[shape], ...(shape === 'area' && { geometry }) }),
  );
}

export class MarksLayer extends VectorImageLayer<VectorSource<Placed>> {
  private readonly styles = new Map<string, Style[]>();
  /** Parts change their status every few seconds, but not their place. */
  private readonly geometries = new WeakMap<Mark['at'], Point | Polygon>();
  private overlay?: Overlay;
  private look?: string;

  constructor(private readonly earth: Earth) {
    super({ className: 'map-marks', renderBuffer: 2 * REACH });
    this.setStyle((feature, resolution) => this.styleOf(feature as Placed, resolution));
  }

  show(overlay: Overlay, hiddenKinds: readonly number[]): void {
    const look = JSON.stringify([overlay.kinds.map(({ colour, shape }) => [colour, shape]), hiddenKinds]);
    if (overlay.marks === this.overlay?.marks && look === this.look) return;
    [this.overlay, this.look] = [overlay, look];
    const hidden = new Set(hiddenKinds);
    const features = overlay.marks.flatMap((mark) => {
      const [kind, geometry] = [
        overlay.kinds[mark.kind],
        hidden.has(mark.kind) ? undefined : this.geometryOf(mark),
      ];
      return kind && geometry ? [new Placed(geometry, mark, mark.shape ?? kind.shape)] : [];
    });
    this.setSource(new VectorSource({ features, wrapX: false }));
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

  private styleOf(placed: Placed, resolution: number): Style[] {
    const colour = this.overlay?.kinds[placed.mark.kind]?.colour ?? DARK;
    const isPoint = placed.isPointAt(resolution);
    const key = [placed.shape, colour, isPoint].join();
    const styles =
      this.styles.get(key) ??
      (isPoint
        ? pointStyles(placed.shape, colour)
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
