/** A grid of values, in one COG or in one for each part of a split job. Places are in pixels of the whole grid. */
import { type Cog, openCog } from './cog';
import { JobFiles, Unreadable } from './files';

export const CONFIDENCE_INDEX = 'confidence.vrt';
/** Enough for the first band of 10,000 parts. */
const MAX_INDEX_BYTES = 8 << 20;
const MAX_PIECES = 10_000;

export type Box = readonly [left: number, top: number, right: number, bottom: number];

/** One file of a raster. */
export interface Piece {
  /** The pixels that it gives. */
  readonly box: Box;
  /** Where its file's first pixel lies, which may be outside of `box`. */
  readonly corner: readonly [column: number, row: number];
  open(): Promise<Cog>;
}

export type Raster = readonly Piece[];

/** Makes the value once, and again only after a failure. */
export function once<T>(make: () => Promise<T>): () => Promise<T> {
  let made: Promise<T> | undefined;
  return () =>
    (made ??= make().catch((error: unknown) => {
      made = undefined;
      throw error;
    }));
}

/** One file gives all of it. */
export function wholeRaster(box: Box, open: () => Promise<Cog>): () => Promise<Raster> {
  const raster: Raster = [{ box, corner: [0, 0], open: once(open) }];
  return () => Promise.resolve(raster);
}

/** A VRT is GDAL's list of files and their places, in XML. The page may not parse markup, so it is matched as text. */
export async function rasterInParts(jobId: string, files: JobFiles): Promise<Raster> {
  const text = new TextDecoder().decode(await files.read(CONFIDENCE_INDEX, 0, MAX_INDEX_BYTES));
  const [firstBand = '', rest] = text.split('</VRTRasterBand>', 2);
  const sources = firstBand.split('<SourceFilename', MAX_PIECES + 2).slice(1);
  const unfit = new Unreadable(CONFIDENCE_INDEX, 'it is not what catherd writes');
  if (rest === undefined || sources.length === 0 || sources.length > MAX_PIECES) throw unfit;
  return sources.map((whole) => {
    const source = whole.slice(0, 1000);
    const [, name] = /^[^>]*>(confidence\/[\w-]+\.tif)</.exec(source) ?? [];
    const [from, to] = ['Src', 'Dst'].map((side) =>
      new RegExp(`<${side}Rect xOff="(\\d+)" yOff="(\\d+)" xSize="(\\d+)" ySize="(\\d+)"`).exec(source),
    );
    if (!name || !from || !to) throw unfit;
    const [left = 0, top = 0, width = 0, height = 0] = to.slice(1).map(Number);
    return {
      box: [left, top, left + width, top + height],
      corner: [left - Number(from[1]), top - Number(from[2])],
      open: once(async () => openCog(await JobFiles.of(jobId, [name]), name)),
    };
  });
}

export function overlap(one: Box, other: Box): Box | undefined {
  const [left, top] = [Math.max(one[0], other[0]), Math.max(one[1], other[1])];
  const [right, bottom] = [Math.min(one[2], other[2]), Math.min(one[3], other[3])];
  return left < right && top < bottom ? [left, top, right, bottom] : undefined;
}

/** Each band's, from the full image and never from an overview. Nothing where there is no data. */
export async function valuesAt(
  raster: Raster,
  [column, row]: readonly [number, number],
  signal: AbortSignal,
): Promise<number[] | undefined> {
  const piece = raster.find(({ box }) => overlap(box, [column, row, column + 1, row + 1]));
  if (!piece) return undefined;
  const cog = await piece.open();
  const [x, y, { side }] = [column - piece.corner[0], row - piece.corner[1], cog.levels[0]];
  const pixels = await cog.read(
    { level: 0, column: Math.floor(x / side), row: Math.floor(y / side) },
    signal,
  );
  const first = ((y % side) * side + (x % side)) * cog.bands;
  const values = [...(pixels?.subarray(first, first + cog.bands) ?? [])];
  return cog.isKnown(values[0] ?? NaN) ? values : undefined;
}

/** The known values of one band in the smallest overview's first block, sorted. In a COG, that spans the whole image. */
export async function glanceAt(cog: Cog, band: number): Promise<Float64Array> {
  const pixels = (await cog.read({ level: cog.levels.length - 1, column: 0, row: 0 })) ?? [];
  const { width, height, side } = cog.levels.at(-1) ?? cog.levels[0];
  const known: number[] = [];
  for (let y = 0; y < Math.min(height, side); y++)
    for (let x = 0; x < Math.min(width, side); x++) {
      const value = pixels[(y * side + x) * cog.bands + band] ?? NaN;
      if (cog.isKnown(value) && Number.isFinite(value)) known.push(value);
    }
  return Float64Array.from(known).sort();
}
