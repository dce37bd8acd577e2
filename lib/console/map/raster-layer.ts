/**
 * Draws a raster on a plain canvas, which needs no WebGL. OpenLayers' own tiles must lie north up, and a grid may be
 * turned or mirrored. So each block is drawn here, by the grid's own transform, and no two pixels are ever blended.
 */
import { LRUCache } from 'lru-cache';
import { boundingExtent } from 'ol/extent';
import Layer from 'ol/layer/Layer';
import type { FrameState } from 'ol/Map';
import { apply, create, makeInverse, multiply, type Transform } from 'ol/transform';
import pLimit from 'p-limit';
import { asError } from '../use-live';
import type { Block, Cog } from './cog';
import type { Paint } from './colours';
import { type Box, overlap, type Piece, type Raster } from './raster';

/** What one view may take. Past that it uses a smaller overview, or else asks to zoom in. */
const MAX_PIECES = 64;
const MAX_BLOCKS = 256;
const MAX_DECODED_BYTES = 96 << 20;
const MAX_PICTURE_BYTES = 512 << 20;
/** A browser keeps six connections to a server, and the rest of the page needs some. */
const inTurn = pLimit(4);

export interface Drawn {
  readonly raster: Raster;
  readonly band: number;
  readonly paint: Paint;
}

export interface Progress {
  readonly isBusy: boolean;
  readonly isTooFar?: boolean;
  readonly error?: Error;
}

/** An open file, and where it lies. */
interface Source {
  readonly number: number;
  readonly piece: Piece;
  readonly cog: Cog;
}

const keyOf = ({ number }: Source, { level, column, row }: Block): string =>
  [number, level, column, row].join();

function boxOf({ piece: { corner }, cog }: Source, { level, column, row }: Block): Box {
  const { side, span } = cog.levels[level] ?? cog.levels[0];
  const [width, height] = [side * span[0], side * span[1]];
  const [left, top] = [corner[0] + column * width, corner[1] + row * height];
  return [left, top, left + width, top + height];
}

/** Nothing, if they are more than `most`. */
function blocksIn(box: Box, source: Source, level: number, most: number): Block[] | undefined {
  const [left, top, right, bottom] = boxOf(source, { level, column: 0, row: 0 });
  const [width, height] = [right - left, bottom - top];
  // Rounding must not reach into a further block.
  const first = (share: number): number => Math.floor(share + 1e-9);
  const end = (share: number): number => Math.ceil(share - 1e-9);
  const [column, row] = [first((box[0] - left) / width), first((box[1] - top) / height)];
  const [columns, rows] = [end((box[2] - left) / width) - column, end((box[3] - top) / height) - row];
  if (!(columns * rows <= most)) return undefined;
  return Array.from({ length: columns * rows }, (_, index) => ({
    level,
    column: column + (index % columns),
    row: row + Math.floor(index / columns),
  }));
}

/** From the finest overview that the screen can show, and that stays within this share of the limits. */
function blocksFor(box: Box, source: Source, pixelsPerDot: number, share: number): Block[] | undefined {
  const { levels, pixelBytes } = source.cog;
  // Numbers hardly compress, so they get no more pixels than the screen has. Classes may have twice as many.
  const leastSpan = pixelsPerDot * (pixelBytes > 2 ? 1 : Math.SQRT1_2);
  for (const [level, { span, side }] of levels.entries()) {
    if (Math.min(...span) < leastSpan && level < levels.length - 1) continue;
    const most = share * Math.min(MAX_BLOCKS, MAX_DECODED_BYTES / (side ** 2 * pixelBytes));
    const blocks = blocksIn(box, source, level, most);
    if (blocks) return blocks;
  }
  return undefined;
}

async function pictureOf({ cog }: Source, block: Block, { band, paint }: Drawn, signal: AbortSignal) {
  const [pixels, { side }] = [await cog.read(block, signal), cog.levels[block.level] ?? cog.levels[0]];
  const picture = new ImageData(pixels ? side : 1, pixels ? side : 1);
  const dots = new Uint32Array(picture.data.buffer);
  for (let index = 0; pixels && index < dots.length; index++) {
    const value = pixels[index * cog.bands + band] ?? NaN;
    if (cog.isKnown(value)) dots[index] = paint(value);
  }
  return createImageBitmap(picture);
}

export class RasterLayer extends Layer {
  private readonly canvas = document.createElement('canvas');
  private readonly cogs = new Map<Piece, Cog>();
  private readonly pictures = new LRUCache<string, ImageBitmap>({
    maxSize: MAX_PICTURE_BYTES,
    max: 2 * MAX_BLOCKS,
    sizeCalculation: ({ width, height }) => 4 * width * height,
    dispose: (picture) => picture.close(),
  });
  private readonly loading = new Map<string, AbortController>();
  private readonly failures = new Map<string, Error>();
  /** What the frame that is being drawn lacks. */
  private lacking = new Set<string>();

  /** `toView` takes a pixel's column and row to the view's coordinates. */
  constructor(
    private readonly drawn: Drawn,
    private readonly toView: Transform,
    private readonly report: (progress: Progress) => void,
  ) {
    super({ render: (frame) => this.draw(frame) });
    this.canvas.className = 'map-raster';
  }

  protected override disposeInternal(): void {
    for (const load of this.loading.values()) load.abort();
    this.pictures.clear();
    super.disposeInternal();
  }

  private draw({
    size: [width = 0, height = 0],
    pixelRatio,
    coordinateToPixelTransform,
  }: FrameState): HTMLElement {
    [this.canvas.width, this.canvas.height] = [
      Math.round(width * pixelRatio),
      Math.round(height * pixelRatio),
    ];
    const toScreen = multiply([...coordinateToPixelTransform], this.toView);
    const toGrid = makeInverse(create(), toScreen);
    const corners = [0, width].flatMap((x) => [0, height].map((y) => apply(toGrid, [x, y])));
    const seen = boundingExtent(corners) as unknown as Box;
    const [a = 0, b = 0, c = 0, d = 0] = toScreen;
    const pixelsPerDot = 1 / Math.sqrt(Math.abs(a * d - b * c));
    const toCanvas = toScreen.map((factor) => factor * pixelRatio);

    this.lacking = new Set();
    const pieces = [...this.drawn.raster.entries()].filter(([, { box }]) => overlap(box, seen));
    let isTooFar = pieces.length > MAX_PIECES;
    for (const [number, piece] of isTooFar ? [] : pieces) {
      const [cog, box = seen] = [this.cogs.get(piece), overlap(piece.box, seen)];
      if (!cog) this.load(String(number), async () => void this.cogs.set(piece, await piece.open()));
      else {
        const blocks = blocksFor(box, { number, piece, cog }, pixelsPerDot, 1 / pieces.length);
        isTooFar ||= !blocks;
        for (const block of blocks ?? []) this.drawBlock({ number, piece, cog }, block, toCanvas);
      }
    }
    for (const [key, load] of this.loading) if (!this.lacking.has(key)) load.abort();
    // What failed is tried again once it has left the view and come back.
    for (const key of this.failures.keys()) if (!this.lacking.has(key)) this.failures.delete(key);
    const [error] = this.failures.values();
    this.report({ isBusy: this.lacking.size > this.failures.size, isTooFar, error });
    return this.canvas;
  }

  /** Until it has come, the nearest overview that is at hand stands in. */
  private drawBlock(source: Source, block: Block, toCanvas: Transform): void {
    const [key, box] = [keyOf(source, block), overlap(boxOf(source, block), source.piece.box)];
    if (!this.pictures.has(key))
      this.load(
        key,
        async (signal) => void this.pictures.set(key, await pictureOf(source, block, this.drawn, signal)),
      );
    for (let level = block.level; box && level < source.cog.levels.length; level++) {
      const blocks = level === block.level ? [block] : (blocksIn(box, source, level, 4) ?? []);
      if (blocks.length === 0 || !blocks.every((one) => this.pictures.has(keyOf(source, one)))) continue;
      for (const one of blocks)
        this.paste(this.pictures.get(keyOf(source, one)), boxOf(source, one), box, toCanvas);
      return;
    }
  }

  /** Of a picture that spans `whole`, what lies `within`. */
  private paste(picture: ImageBitmap | undefined, whole: Box, within: Box, toCanvas: Transform): void {
    const [pen, box] = [this.canvas.getContext('2d'), overlap(whole, within)];
    if (!pen || !picture || !box) return;
    const [left, top, right, bottom] = box;
    // No seam may show: upright blocks meet on whole dots, and turned ones add up in the dots that they share.
    const isUpright = toCanvas[1] === 0 && toCanvas[2] === 0;
    const dotOf = (x: number, y: number): number[] =>
      apply(toCanvas, [x, y]).map((part) => (isUpright ? Math.round(part) : part));
    const [[x = 0, y = 0], [rightX = 0, rightY = 0], [downX = 0, downY = 0]] = [
      dotOf(left, top),
      dotOf(right, top),
      dotOf(left, bottom),
    ];
    const [across, down] = [picture.width / (whole[2] - whole[0]), picture.height / (whole[3] - whole[1])];
    const [fromX, fromY] = [(left - whole[0]) * across, (top - whole[1]) * down];
    // OpenLayers draws the layers above on this canvas too.
    pen.save();
    pen.imageSmoothingEnabled = false;
    pen.globalCompositeOperation = 'lighter';
    pen.setTransform(rightX - x, rightY - y, downX - x, downY - y, x, y);
    pen.drawImage(picture, fromX, fromY, (right - left) * across, (bottom - top) * down, 0, 0, 1, 1);
    pen.restore();
  }

  private load(key: string, work: (signal: AbortSignal) => Promise<void>): void {
    this.lacking.add(key);
    if (this.loading.has(key) || this.failures.has(key)) return;
    const load = new AbortController();
    const { signal } = load;
    this.loading.set(key, load);
    void inTurn(() => (signal.aborted ? undefined : work(signal)))
      .catch((thrown: unknown) => signal.aborted || this.failures.set(key, asError(thrown)))
      .finally(() => {
        this.loading.delete(key);
        this.changed();
      });
  }
}
