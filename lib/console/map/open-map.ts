/** Opens a job's map, with what the files beside it say. Where one of those is missing or damaged, the map still shows. */
import { z } from 'zod';
import { OUTPUT_FILES } from '../../core/bucket/layout';
import { oneLine } from '../../display/format';
import { client } from '../api';
import { type Cog, openCog } from './cog';
import { type Rgb, rgbOf, spareColour } from './colours';
import { JobFiles, type Reviver, Unreadable } from './files';
import { type Frame, frameOf, pixelHectares } from './frame';
import {
  type Box,
  CONFIDENCE_INDEX,
  glanceAt,
  once,
  type Raster,
  rasterInParts,
  wholeRaster,
} from './raster';

const [MAP, CONFIDENCE, CLASSES, ITEM] = ['prediction.tif', 'confidence.tif', 'classes.json', 'item.json'];
const MAX_CLASSES = 2000;
const MAX_OUTPUTS = 64;
const MAX_LABEL_LENGTH = 200;
/** Fewer pixels than this say too little about a map's values. */
const MIN_GLANCED = 100;
/** Pixels whose areas differ by less than this share count as equal. */
const ALIKE = 0.005;

/** The length is checked first, so that a huge list is not gone through. */
const few = <T>(item: z.ZodType<T>) =>
  z.custom<unknown>((list) => Array.isArray(list) && list.length <= MAX_CLASSES).pipe(z.array(item));

const classesSchema = few(
  z.object({ value: z.int(), label: z.union([z.string(), z.number(), z.boolean()]) }),
);
/** As a number, a label of 16 digits or more would be rounded, and might become another class's. */
const keepingDigits: Reviver = (key, value, { source = '' } = {}) =>
  key === 'label' && /^-?\d+$/.test(source) ? source : value;
const metricsSchema = z.object({
  target: z.string().nullish(),
  prediction: z
    .object({
      counts: few(z.number().min(0)).optional(),
      hectares: few(z.number().min(0)).optional(),
      lowest: z.number().nullish(),
      highest: z.number().nullish(),
    })
    .optional(),
});
type Metrics = z.infer<typeof metricsSchema>;
const colourSchema = z.object({ value: z.int(), color_hint: z.string().regex(/^[\da-f]{6}$/i) });
const itemSchema = z.object({
  properties: z.object({
    'proj:wkt2': z.string().max(20_000).nullish(),
    'proj:centroid': z.object({ lon: z.number(), lat: z.number() }).optional(),
  }),
  assets: z.object({
    prediction: z.object({
      'raster:bands': few(z.object({ 'classification:classes': few(colourSchema).optional() })),
    }),
  }),
});

export interface MapClass {
  readonly value: number;
  readonly label: string;
  readonly colour: Rgb;
  readonly pixels?: number;
  readonly hectares?: number;
}

export interface OpenMap {
  readonly box: Box;
  readonly frame: Frame;
  readonly prediction: () => Promise<Raster>;
  readonly target?: string;
  /** None, in a map of estimates. */
  readonly classes: readonly MapClass[];
  /** In a map of estimates, for each of the model's outputs, the values that its colours span. */
  readonly ranges: readonly (readonly [number, number])[];
  /** Its first band is the predicted class's probability. Each class's may follow. */
  readonly confidence?: () => Promise<Raster>;
  readonly hasProbabilities: boolean;
  /** About the files beside the map. */
  readonly faults: readonly string[];
}

export const labelText = (label: unknown): string => oneLine(String(label).slice(0, MAX_LABEL_LENGTH));

/** Of one pixel, for a map whose job did not measure its classes. Nothing, unless all are about as large. */
function evenHectares(frame: Frame, [, , width, height]: Box): number | undefined {
  const shares = [0.5, 0, 1];
  const all = shares.flatMap((x) =>
    shares.map((y) => pixelHectares(frame, x * (width - 1), y * (height - 1))),
  );
  return Math.max(...all) / Math.min(...all) < 1 + ALIKE ? all[0] : undefined;
}

/** A few extremes must not take all the colours. But an overview can miss most of a map of scattered fields. */
async function rangeOf(cog: Cog, band: number, metrics?: Metrics): Promise<readonly [number, number]> {
  const sorted = await glanceAt(cog, band);
  const { lowest, highest } = metrics?.prediction ?? {};
  if (sorted.length < MIN_GLANCED && typeof lowest === 'number' && typeof highest === 'number')
    return [lowest, highest];
  const at = (share: number): number => sorted[Math.round(share * (sorted.length - 1))] ?? 0;
  return at(0.02) < at(0.98) ? [at(0.02), at(0.98)] : [at(0), at(1)];
}

/** Whole numbers are classes, even if no file names them. */
async function unnamedClasses(cog: Cog): Promise<{ value: number; label: number }[]> {
  const values = cog.image.getSampleFormat() === 3 ? [] : [...new Set(await glanceAt(cog, 0))];
  return values.length > MAX_CLASSES ? [] : values.map((value) => ({ value, label: value }));
}

function confidenceOf(jobId: string, files: JobFiles, box: Box): OpenMap['confidence'] {
  if (files.sizeOf(CONFIDENCE_INDEX)) return once(() => rasterInParts(jobId, files));
  return files.sizeOf(CONFIDENCE) ? wholeRaster(box, () => openCog(files, CONFIDENCE)) : undefined;
}

/** Nothing, if the job has written no map. */
export async function openMap(jobId: string): Promise<OpenMap | undefined> {
  const files = await JobFiles.of(jobId, [
    MAP,
    CONFIDENCE,
    CONFIDENCE_INDEX,
    CLASSES,
    ITEM,
    OUTPUT_FILES.metrics,
  ]);
  if (files.sizeOf(MAP) === undefined) return undefined;
  const faults: string[] = [];
  const note = (error: unknown): undefined => {
    if (!(error instanceof Unreadable)) throw error;
    faults.push(error.message);
  };
  const [{ spec }, cog, named, metrics, item] = await Promise.all([
    client.getJob(jobId),
    openCog(files, MAP),
    files.json(CLASSES, classesSchema, keepingDigits).catch(note),
    files.json(OUTPUT_FILES.metrics, metricsSchema).catch(note),
    files.json(ITEM, itemSchema).catch(note),
  ]);
  const { 'proj:wkt2': wkt, 'proj:centroid': centre } = item?.properties ?? {};
  const frame = await frameOf(cog.image, { wkt, centre: centre && [centre.lon, centre.lat] });
  const box: Box = [0, 0, cog.levels[0].width, cog.levels[0].height];

  const hints = item?.assets.prediction['raster:bands'][0]?.['classification:classes'] ?? [];
  const colours = new Map(hints.map(({ value, color_hint: hex }) => [value, rgbOf(hex)]));
  // Counts and areas are in the order of classes.json, and mean nothing without it.
  const measured = metrics?.prediction?.counts?.length === named?.length ? metrics?.prediction : undefined;
  const perPixel = evenHectares(frame, box);
  const classes = (named ?? (await unnamedClasses(cog))).map(({ value, label }, index): MapClass => {
    const pixels = measured?.counts?.[index];
    return {
      value,
      label: labelText(label),
      colour: colours.get(value) ?? cog.palette?.(value) ?? spareColour(index),
      pixels,
      hectares:
        measured?.hectares?.[index] ?? (perPixel && pixels !== undefined ? perPixel * pixels : undefined),
    };
  });
  const ranges = [];
  for (let band = 0; classes.length === 0 && band < Math.min(cog.bands, MAX_OUTPUTS); band++)
    ranges.push(await rangeOf(cog, band, band === 0 ? metrics : undefined));
  return {
    box,
    frame,
    prediction: wholeRaster(box, () => Promise.resolve(cog)),
    target: metrics?.target ? labelText(metrics.target) : undefined,
    classes,
    ranges,
    confidence: confidenceOf(jobId, files, box),
    hasProbabilities: spec.predict?.probabilities === true,
    faults,
  };
}
