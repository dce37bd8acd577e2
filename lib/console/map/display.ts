/** Which of a map's layers is shown, and in which colours. */
import { byClass, byRamp, CHANCES, cssOf, ESTIMATES, type Paint, type Rgb, spareColour } from './colours';
import { labelText, type MapClass, type OpenMap } from './open-map';
import type { Overlay } from './overlay';
import type { Raster } from './raster';

export const CONFIDENCE = 'Confidence';

export interface Ramp {
  readonly title: string;
  readonly stops: readonly Rgb[];
  readonly range: readonly [number, number];
  /** Whether values lie beyond its ends. */
  readonly isOpen: boolean;
}

export interface Display {
  readonly raster: () => Promise<Raster>;
  readonly band: number;
  readonly paint: Paint;
  /** None, where classes are shown. */
  readonly ramp?: Ramp;
}

const probabilityOf = ({ label }: MapClass): string => `Probability of ${label}`;
export const outputName = ({ target = 'Estimate', ranges }: OpenMap, band: number): string =>
  ranges.length > 1 ? `${target}, output ${band + 1}` : target;

/** By band. */
const chancesOf = (map: OpenMap): string[] =>
  map.confidence ? [CONFIDENCE, ...(map.hasProbabilities ? map.classes.map(probabilityOf) : [])] : [];
const outputsOf = (map: OpenMap): string[] => map.ranges.map((_, band) => outputName(map, band));

/** Besides the first band of the prediction. */
export const layersOf = (map: OpenMap): string[] => [...outputsOf(map).slice(1), ...chancesOf(map)];

/** A map without the layer shows its prediction. `only` is the label of a class to single out. */
export function displayOf(map: OpenMap, layer: string, only?: string): Display {
  const raster = map.prediction;
  const chance = chancesOf(map).indexOf(layer);
  if (map.confidence && chance >= 0) {
    const ramp: Ramp = { title: layer, stops: CHANCES, range: [0, 1], isOpen: false };
    return { raster: map.confidence, band: chance, paint: byRamp(ramp.stops, ramp.range), ramp };
  }
  const band = Math.max(outputsOf(map).indexOf(layer), 0);
  const range = map.ranges[band];
  if (range) {
    const ramp: Ramp = { title: outputName(map, band), stops: ESTIMATES, range, isOpen: true };
    return { raster, band, paint: byRamp(ramp.stops, range), ramp };
  }
  const kept = map.classes.filter(({ label }) => label === only).map(({ value }) => value);
  return { raster, band, paint: byClass(map.classes, only === undefined ? undefined : kept) };
}

/** Side by side, one colour must mean one thing: so the second map takes the first one's, class by class. */
export function colouredLike(map: OpenMap, first?: OpenMap): OpenMap {
  if (!first) return map;
  const colours = new Map(first.classes.map(({ label, colour }) => [label, colour]));
  const taken = new Set([...colours.values()].map(cssOf));
  let spare = 0;
  const free = (own: Rgb): Rgb => {
    let colour = own;
    // The spare colours come round again, at which point some must be shared.
    while (taken.has(cssOf(colour)) && spare < 1000) colour = spareColour(spare++);
    taken.add(cssOf(colour));
    return colour;
  };
  const isAlike = map.target === first.target && map.ranges.length === first.ranges.length;
  return {
    ...map,
    classes: map.classes.map((one) => ({ ...one, colour: colours.get(one.label) ?? free(one.colour) })),
    ranges: isAlike ? first.ranges : map.ranges,
  };
}

export function overlayOn(map: OpenMap | undefined, overlay: Overlay): Overlay {
  const colours = new Map(map?.classes.map(({ label, colour }) => [label, cssOf(colour)]));
  const kinds = overlay.kinds.map((kind) => ({
    ...kind,
    colour: (kind.isClass && colours.get(labelText(kind.label))) || kind.colour,
  }));
  return { ...overlay, kinds };
}
