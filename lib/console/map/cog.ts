/**
 * Reads a Cloud Optimized GeoTIFF (COG): an image in square blocks, with overviews, which are ever smaller copies of it.
 * Any job can write such a file, so each size that it states is checked before memory or time is spent on it.
 */
import { GeoTIFF, type GeoTIFFImage, type TypedArray } from 'geotiff';
import { LRUCache } from 'lru-cache';
import { CatherdError } from '../../client/core/error';
import { type JobFiles, Unreadable } from './files';

/** The directories, and the lists of where the blocks lie, are fetched in pages of this size. */
const PAGE_BYTES = 16 << 10;
const MAX_TAG_BYTES = 1 << 20;
const MAX_HEADER_BYTES = 8 << 20;
const MAX_TAGS = 64;
const MAX_LEVELS = 32;
const MIN_BLOCK_SIDE = 16;
const MAX_BLOCK_SIDE = 2048;
const MAX_BLOCK_BYTES = 32 << 20;
const DEFLATE = 8;

/** By a TIFF's sample format and bits. */
const ARRAYS: Record<string, (new (buffer: ArrayBuffer) => TypedArray) | undefined> = {
  '1 8': Uint8Array,
  '1 16': Uint16Array,
  '1 32': Uint32Array,
  '2 16': Int16Array,
  '2 32': Int32Array,
  '3 32': Float32Array,
};

/** The full image, or one of its overviews. */
export interface Level {
  readonly width: number;
  readonly height: number;
  /** Of its blocks, in its own pixels. */
  readonly side: number;
  /** How many pixels of the full image one of its own spans, across and down. */
  readonly span: readonly [number, number];
}

export interface Block {
  readonly level: number;
  readonly column: number;
  readonly row: number;
}

export interface Cog {
  /** The full image, with the tags that say where it lies. */
  readonly image: GeoTIFFImage;
  /** The full image first. */
  readonly levels: readonly [Level, ...Level[]];
  readonly bands: number;
  readonly pixelBytes: number;
  /** Red, green and blue of each pixel value, if the file has them. */
  readonly palette?: (value: number) => readonly [number, number, number] | undefined;
  isKnown(value: number): boolean;
  /** Row by row, with all bands of a pixel together. Nothing where the file leaves an empty block out. */
  read(block: Block, signal?: AbortSignal): Promise<TypedArray | undefined>;
}

/** Of all files together. */
const decoded = new LRUCache<string, TypedArray>({
  maxSize: 128 << 20,
  sizeCalculation: (pixels) => pixels.byteLength,
});
let opened = 0;

type ReadRange = (start: number, length: number) => Promise<ArrayBuffer>;

function inPages(files: JobFiles, name: string): ReadRange {
  const pages = new LRUCache<number, ArrayBuffer>({
    max: (4 * MAX_TAG_BYTES) / PAGE_BYTES,
    ignoreFetchAbort: true,
    fetchMethod: (page) => files.read(name, page * PAGE_BYTES, (page + 1) * PAGE_BYTES),
  });
  return async (start, length) => {
    if (!(length <= MAX_TAG_BYTES)) throw new Unreadable(name, 'one of its tags is too large');
    const end = Math.max(Math.min(start + length, files.sizeOf(name) ?? 0), start + 1);
    const first = Math.floor(start / PAGE_BYTES);
    const wanted = Array.from({ length: Math.ceil(end / PAGE_BYTES) - first }, (_, index) => first + index);
    const all = new Blob(await Promise.all(wanted.map((page) => pages.forceFetch(page))));
    return all.slice(start - first * PAGE_BYTES, end - first * PAGE_BYTES).arrayBuffer();
  };
}

/** Each has a directory of tags, which also says where the next one lies. */
async function imagesIn(read: ReadRange, name: string): Promise<GeoTIFFImage[]> {
  let budgetBytes = MAX_HEADER_BYTES;
  const fetchSlice = async ({ offset, length }: { offset: number; length: number }) => {
    if ((budgetBytes -= length) < 0) throw new Unreadable(name, 'its tags are too large');
    return { offset, length, data: await read(offset, length) };
  };
  const tiff = await GeoTIFF.fromSource({
    fetchSlice,
    fetch: (slices) => Promise.all(slices.map(async (slice) => (await fetchSlice(slice)).data)),
    fileSize: null,
    close: () => Promise.resolve(),
  });
  if (!tiff.littleEndian) throw new Unreadable(name, 'its bytes are in big-endian order');
  const images: GeoTIFFImage[] = [];
  for (let offset = tiff.firstIFDOffset; offset > 0;) {
    const head = new DataView(await read(offset, 8));
    const tags = tiff.bigTiff ? head.getBigUint64(0, true) : head.getUint16(0, true);
    if (tags > MAX_TAGS || images.length === MAX_LEVELS)
      throw new Unreadable(name, 'it has too many tags or overviews');
    const image = await tiff.getImage(images.length);
    images.push(image);
    offset = image.fileDirectory.nextIFDByteOffset;
  }
  // Only the places of blocks are read from now on, a few bytes at a time.
  budgetBytes = Infinity;
  return images;
}

const typeOf = (image: GeoTIFFImage): string => `${image.getSampleFormat()} ${image.getBitsPerSample()}`;

function levelOf(image: GeoTIFFImage, full: GeoTIFFImage, name: string): Level {
  const [width, height, side] = [image.getWidth(), image.getHeight(), image.getTileWidth()];
  const { Compression: compression, Predictor: predictor = 1 } = image.fileDirectory.toObject();
  const isSized = [width, height, side, image.getSamplesPerPixel()].every(
    (number) => Number.isInteger(number) && number > 0 && number < 2 ** 31,
  );
  const isLikeOurs =
    image.isTiled &&
    side === image.getTileHeight() &&
    compression === DEFLATE &&
    predictor === 1 &&
    (image.planarConfiguration === 1 || image.getSamplesPerPixel() === 1) &&
    typeOf(image) === typeOf(full) &&
    image.getSamplesPerPixel() === full.getSamplesPerPixel();
  if (!isSized) throw new Unreadable(name, 'it is damaged');
  if (!isLikeOurs)
    throw new Unreadable(name, "it is not laid out as catherd's maps are. Download it for a GIS");
  const blockBytes = (side ** 2 * image.getSamplesPerPixel() * image.getBitsPerSample()) / 8;
  if (side < MIN_BLOCK_SIDE || side > MAX_BLOCK_SIDE || blockBytes > MAX_BLOCK_BYTES)
    throw new Unreadable(name, 'its blocks are too large or too small');
  return { width, height, side, span: [full.getWidth() / width, full.getHeight() / height] };
}

/** Stops at the size that a block has, however far its bytes would inflate. */
async function inflated(stored: ArrayBuffer, sizeBytes: number): Promise<ArrayBuffer> {
  const bytes = new Uint8Array(sizeBytes);
  let filled = 0;
  // The stream inflates each piece whole, to a thousand times its size at worst.
  const pieces = new ReadableStream<BufferSource>({
    start(controller) {
      for (let at = 0; at < stored.byteLength; at += PAGE_BYTES)
        controller.enqueue(stored.slice(at, at + PAGE_BYTES));
      controller.close();
    },
  });
  await pieces.pipeThrough(new DecompressionStream('deflate')).pipeTo(
    new WritableStream({
      write(piece) {
        bytes.set(piece, filled);
        filled += piece.length;
      },
    }),
  );
  if (filled < sizeBytes) throw new RangeError('The block is too short.');
  return bytes.buffer;
}

async function paletteOf(image: GeoTIFFImage): Promise<Cog['palette']> {
  const table = await image.fileDirectory.loadValue('ColorMap');
  if (table?.length !== 3 * 256) return undefined;
  const part = (index: number): number => (table[index] ?? 0) >> 8;
  return (value) => [part(value), part(value + 256), part(value + 512)];
}

/** Whatever the library trips over is a fault of the file. A failure to fetch it is not. */
async function blamingFile<T>(name: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof Unreadable || error instanceof CatherdError) throw error;
    throw new Unreadable(name, 'it is damaged, or did not arrive whole', error);
  }
}

export const openCog = (files: JobFiles, name: string): Promise<Cog> =>
  blamingFile(name, async () => {
    const images = await imagesIn(inPages(files, name), name);
    const [full, ...overviews] = images;
    const Pixels = full && ARRAYS[typeOf(full)];
    if (!Pixels) throw new Unreadable(name, "its type of pixels is not one of catherd's maps");
    const levels = [levelOf(full, full, name), ...overviews.map((one) => levelOf(one, full, name))] as const;
    const [bands, nodata, id] = [full.getSamplesPerPixel(), full.getGDALNoData(), opened++];
    const pixelBytes = (bands * full.getBitsPerSample()) / 8;

    const read: Cog['read'] = async ({ level, column, row }, signal) => {
      const [key, tags] = [[id, level, column, row].join(), images[level]?.fileDirectory];
      if (decoded.has(key)) return decoded.get(key);
      const { width, side } = levels[level] ?? levels[0];
      const index = row * Math.ceil(width / side) + column;
      const [start = NaN, length = NaN] = await Promise.all(
        (['TileOffsets', 'TileByteCounts'] as const).map(async (tag) =>
          Number(await tags?.loadValueIndexed(tag, index)),
        ),
      );
      if (length === 0) return undefined;
      const sizeBytes = side ** 2 * pixelBytes;
      if (!(length <= 2 * sizeBytes)) throw new RangeError('The block is too long.');
      const pixels = new Pixels(
        await inflated(await files.read(name, start, start + length, signal), sizeBytes),
      );
      decoded.set(key, pixels);
      return pixels;
    };
    return {
      image: full,
      levels,
      bands,
      pixelBytes,
      palette: await paletteOf(full),
      isKnown: (value) => value !== nodata && !Number.isNaN(value),
      read: (block, signal) => blamingFile(name, () => read(block, signal)),
    };
  });
