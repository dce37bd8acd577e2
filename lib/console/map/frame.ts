/**
 * Where a view lies. A map is shown in its own coordinate reference system (CRS), so that its pixels are never resampled.
 * The view's coordinates are the map's own, but that degrees of longitude are shrunk to their length at the map's middle.
 */
import type { GeoTIFFImage } from 'geotiff';
import type { Coordinate } from 'ol/coordinate';
import { apply, determinant, multiply, type Transform } from 'ol/transform';
import proj4 from 'proj4';
import type { LonLat } from './overlay';

const RADIUS_M = 6_378_137;
const ECCENTRICITY_SQUARED = 6.69437999014e-3;
const RADIANS = Math.PI / 180;
/** Further than any change of datum moves a place. */
const MAX_ERROR_M = 1000;
/** A place that may be further off is only given roughly. */
const MAX_EXACT_ERROR_M = 10;
/** A change of datum varies from place to place, by about as much as itself over this distance. */
const DATUM_VARIES_M = 1_000_000;
/** Greece's and Israel's systems. Unlike the others on the GRS 80 ellipsoid, they lie far from WGS 84. */
const SHIFTED_CODES: unknown[] = [2039, 2100, 4121, 4141];
/** Values of a GeoTIFF's keys. */
const PIXEL_IS_POINT = 2;
const GEOGRAPHIC = 2;
const USER_DEFINED = 32_767;

/** Converts between the view's coordinates and longitude and latitude. */
export interface Earth {
  /** Each gives nothing for a place that the CRS does not cover. */
  toLonLat(place: Coordinate): LonLat | undefined;
  fromLonLat(place: LonLat): Coordinate | undefined;
  /** Whether it may be off by a change of datum, which is up to a few hundred metres. */
  readonly isRough?: boolean;
}

export interface Frame {
  /** From a pixel's column and row. */
  readonly toView: Transform;
  /** To the coordinates of the map's CRS, if it has any. */
  readonly toOwn?: (place: Coordinate) => Coordinate;
  readonly crsName?: string;
  readonly earth?: Earth;
}

/** What a map's STAC item says. */
export interface Described {
  readonly wkt?: string | null;
  readonly centre?: LonLat;
}

function inSpace([longitude, latitude]: LonLat): number[] {
  const [east, north] = [longitude * RADIANS, latitude * RADIANS];
  const radius = RADIUS_M / Math.sqrt(1 - ECCENTRICITY_SQUARED * Math.sin(north) ** 2);
  const [outward, up] = [radius * Math.cos(north), radius * (1 - ECCENTRICITY_SQUARED) * Math.sin(north)];
  return [outward * Math.cos(east), outward * Math.sin(east), up];
}

/** In a straight line, so only for places that are near each other. */
function metresBetween(one?: LonLat, other?: LonLat): number {
  if (!one || !other) return NaN;
  const far = inSpace(other);
  return Math.hypot(...inSpace(one).map((part, axis) => part - (far[axis] ?? 0)));
}

/** The length on the ground of one unit of the view, from left to right. */
export function metresPerUnit(earth: Earth, [x = 0, y = 0]: Coordinate, step: number): number {
  return metresBetween(earth.toLonLat([x, y]), earth.toLonLat([x + step, y])) / step;
}

/** On the WGS 84 ellipsoid, by Heron's formula for half of it. */
export function pixelHectares({ toView, earth }: Frame, column: number, row: number): number {
  const at = (across: number, down: number) => earth?.toLonLat(apply(toView, [column + across, row + down]));
  const [a, b, c] = [
    metresBetween(at(0, 0), at(1, 0)),
    metresBetween(at(0, 0), at(0, 1)),
    metresBetween(at(1, 0), at(0, 1)),
  ];
  return Math.sqrt((a + b + c) * (b + c - a) * (a + c - b) * (a + b - c)) / 2 / 10_000;
}

/** The angle from the view's top to north, anticlockwise. */
export function northAt(earth: Earth, [longitude, latitude]: LonLat): number {
  const [from, to] = [0, 1e-4].map((step) => earth.fromLonLat([longitude, Math.min(latitude, 89.9) + step]));
  const [[x = 0, y = 0] = [], [northX = 0, northY = 0] = []] = [from, to];
  return Math.atan2(x - northX, northY - y);
}

/** proj4 throws, or gives what is no number, for a definition or a place that it cannot handle. */
function attempt(work: () => number[] | undefined): [number, number] | undefined {
  try {
    const [x = NaN, y = NaN] = work() ?? [];
    return Number.isFinite(x + y) ? [x, y] : undefined;
  } catch {
    return undefined;
  }
}

/** `unit` takes the view's coordinates to those of the definition. Longitudes stay near `middleX`, if that is given. */
function earthOf(definition: string, unit: readonly [number, number], middleX?: number): Earth {
  let made: proj4.Converter | undefined;
  const converter = (): proj4.Converter => (made ??= proj4('WGS84', definition));
  return {
    toLonLat([x = 0, y = 0]) {
      const place = attempt(() => converter().inverse([x * unit[0], y * unit[1]]));
      if (!place || Math.abs(place[1]) > 90) return undefined;
      return [place[0] - 360 * Math.round(place[0] / 360), place[1]];
    },
    fromLonLat(place) {
      const own = attempt(() => converter().forward([...place]));
      if (!own) return undefined;
      const turns = middleX === undefined ? 0 : Math.round((own[0] - middleX) / 360);
      return [(own[0] - 360 * turns) / unit[0], own[1] / unit[1]];
    },
  };
}

/** The same, with all that it places moved by this much in the view. */
const shifted = (earth: Earth, [right = 0, up = 0]: Coordinate): Earth => ({
  toLonLat: ([x = 0, y = 0]) => earth.toLonLat([x - right, y - up]),
  fromLonLat(lonLat) {
    const [x, y = 0] = earth.fromLonLat(lonLat) ?? [];
    return x === undefined ? undefined : [x + right, y + up];
  },
});

/**
 * proj4 lacks some changes of datum, and misreads a few rare systems without a word. So it is held against `centre`,
 * which is where the job's PROJ put the view's `middle`. A small difference is taken out, and a large one gives nothing.
 */
function pinned(earth: Earth, centre: LonLat, middle: Coordinate, corner: Coordinate): Earth | undefined {
  const errorM = metresBetween(earth.toLonLat(middle), centre);
  const [[x = 0, y = 0], [foundX = NaN, foundY = NaN] = []] = [middle, earth.fromLonLat(centre)];
  if (!(errorM < MAX_ERROR_M) || Number.isNaN(foundX)) return undefined;
  // The corner of a map of the world may lie off the Earth.
  const reachM = metresBetween(earth.toLonLat(corner), centre) || RADIUS_M;
  const isRough = errorM * Math.min(reachM / DATUM_VARIES_M, 1) > MAX_EXACT_ERROR_M;
  return { ...shifted(earth, [x - foundX, y - foundY]), isRough };
}

/** Whether its longitudes and latitudes are those of WGS 84 as they stand, as on a sphere too. */
const needsNoShift = (definition: string, code: unknown): boolean =>
  /WGS_?(19)?84|GRS_?(19)?80|\+a=(\S+) \+b=\3 /.test(definition) && !SHIFTED_CODES.includes(code);

/** For marks without a map: Mercator's projection, with its seam on the far side of the Earth. */
export function frameAround(places: readonly LonLat[]): Frame {
  const sum = (part: (radians: number) => number): number =>
    places.reduce((total, [longitude]) => total + part(longitude * RADIANS), 0);
  const middle = Math.atan2(sum(Math.sin), sum(Math.cos)) / RADIANS;
  return {
    toView: [1, 0, 0, -1, 0, 0],
    earth: earthOf(`+proj=merc +lon_0=${middle.toFixed(3)} +datum=WGS84`, [1, 1]),
  };
}

/** From a pixel's column and row to the map's own coordinates. */
function transformOf({ fileDirectory: tags }: GeoTIFFImage, isPoint: boolean): Transform | undefined {
  const [matrix, scale, tie] = (['ModelTransformation', 'ModelPixelScale', 'ModelTiepoint'] as const).map(
    (tag) => tags.getValue(tag),
  );
  const [[width = NaN, height = NaN] = [], [column = 0, row = 0, , x = NaN, y = NaN] = []] = [scale, tie];
  const transform = matrix
    ? [0, 4, 1, 5, 3, 7].map((index) => matrix[index] ?? NaN)
    : [width, 0, 0, -height, x - column * width, y + row * height];
  const pixelArea = Math.abs(determinant(transform));
  if (!transform.every((part) => Math.abs(part) < 1e12) || !(pixelArea > 1e-20)) return undefined;
  return isPoint ? multiply(transform, [1, 0, 0, 1, -0.5, -0.5]) : transform;
}

type GeoKeys = NonNullable<ReturnType<GeoTIFFImage['getGeoKeys']>>;

/** From a GeoTIFF's own keys, which mostly hold only an EPSG code. The table of those is large, and seldom needed. */
async function definitionIn(keys: GeoKeys): Promise<{ definition: string; unit: number } | undefined> {
  const [, wkt] = /^ESRI PE String = (.*)/s.exec(String(keys.PCSCitationGeoKey)) ?? [];
  if (wkt) return { definition: wkt, unit: 1 };
  const { toProj4 } = await import('geotiff-geokeys-to-proj4');
  const { proj4: definition, conversionParameters, errors, isGCS } = toProj4(keys);
  const isUnderstood =
    Object.keys(errors).every((name) => name === 'bothGCSAndPCSAreSet') &&
    isGCS === (keys.GTModelTypeGeoKey === GEOGRAPHIC) &&
    !/\+axis=\w?[ws]/.test(definition);
  if (!isUnderstood) return undefined;
  return { definition, unit: definition.includes('+to_meter=') ? 1 : conversionParameters.x };
}

export async function frameOf(image: GeoTIFFImage, { wkt, centre }: Described): Promise<Frame> {
  const keys = image.getGeoKeys() ?? {};
  const toOwn = transformOf(image, keys.GTRasterTypeGeoKey === PIXEL_IS_POINT);
  if (!toOwn) return { toView: [1, 0, 0, -1, 0, 0] };
  const [middleX = 0, middleY = 0] = apply(toOwn, [image.getWidth() / 2, image.getHeight() / 2]);
  const isGeographic = keys.GTModelTypeGeoKey === GEOGRAPHIC;
  const shrink = isGeographic ? Math.max(Math.cos(middleY * RADIANS), 0.1) : 1;
  const code: unknown = isGeographic ? keys.GeographicTypeGeoKey : keys.ProjectedCSTypeGeoKey;
  const frame: Frame = {
    toView: multiply([shrink, 0, 0, 1, 0, 0], toOwn),
    toOwn: ([x = 0, y = 0]) => [x / shrink, y],
    crsName: typeof code === 'number' && code !== USER_DEFINED ? `EPSG:${code}` : undefined,
  };
  if (keys.GTModelTypeGeoKey === undefined) return frame;

  const middle = [middleX * shrink, middleY];
  const checked = (definition: string, unit = 1): Earth | undefined => {
    const earth = earthOf(definition, [unit / shrink, unit], isGeographic ? middleX * unit : undefined);
    if (centre) return pinned(earth, centre, middle, apply(frame.toView, [0, 0]));
    return earth.toLonLat(middle) && { ...earth, isRough: !needsNoShift(definition, code) };
  };
  const described = wkt ? checked(wkt) : undefined;
  const keyed = described ? undefined : await definitionIn(keys);
  return { ...frame, earth: described ?? (keyed && checked(keyed.definition, keyed.unit)) };
}
