/**
 * Tells a whole CatBoost model from a truncated or foreign file, by walking its sizes with ranged reads.
 * A file is `CBM1`, a sized flatbuffer, and then the parts that the flatbuffer lists.
 * Damaged values inside a whole file go unseen: the SHA-256 is for those.
 */

export type ReadRange = (offset: number, length: number) => Promise<Uint8Array>;
export type Validity = { valid: true } | { valid: false; reason: string };

const MIN_BLOCK_BYTES = 64 * 1024;
const MAX_BLOCK_BYTES = 8 * 1024 * 1024;
/** Beyond this gap, a new request is quicker than reading through. */
const SEEK_BYTES = 1024 * 1024;
const MAX_READS = 1024;
const MAX_PIECES = 1_000_000;

/** The misspelling is CatBoost's. */
const FORMAT = 'FlabuffersModel_v1';
const CORE_FIELD = { format: 0, trees: 1, parts: 3 };
const TEXT_END = '___ILLEGAL_GUID\0';
const NEAREST_NEIGHBOURS = 4;

class Flaw extends Error {}

/** A cursor over the file, which keeps one block of it. */
class ModelFile {
  position = 0;
  private block: Buffer = Buffer.alloc(0);
  private blockStart = 0;
  private reads = 0;

  constructor(
    readonly sizeBytes: number,
    private readonly read: ReadRange,
  ) {}

  private require(end: number): void {
    if (end <= this.sizeBytes) return;
    throw new Flaw(`it is cut short: it has ${this.sizeBytes} bytes and needs at least ${end}`);
  }

  async bytesAt(offset: number, length: number): Promise<Buffer> {
    this.require(offset + length);
    const blockEnd = this.blockStart + this.block.length;
    if (offset < this.blockStart || offset + length > blockEnd) {
      if (++this.reads > MAX_READS) throw new Flaw(`it cannot be checked in ${MAX_READS} reads`);
      const near = offset >= this.blockStart && offset - blockEnd < SEEK_BYTES;
      const ahead = near ? Math.min(2 * this.block.length, MAX_BLOCK_BYTES) : 0;
      const wanted = Math.min(Math.max(length, ahead, MIN_BLOCK_BYTES), this.sizeBytes - offset);
      const bytes = await this.read(offset, wanted);
      // That is the store's fault and not the model's, so it must not count against the model.
      if (bytes.length !== wanted) throw new Error(`Asked for ${wanted} bytes and got ${bytes.length}`);
      this.block = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
      this.blockStart = offset;
    }
    return this.block.subarray(offset - this.blockStart, offset - this.blockStart + length);
  }

  skip(length: number): void {
    this.position += length;
    this.require(this.position);
  }

  async take(length: number): Promise<Buffer> {
    const bytes = await this.bytesAt(this.position, length);
    this.skip(length);
    return bytes;
  }

  async uint32(): Promise<number> {
    return (await this.take(4)).readUInt32LE();
  }

  async uint64(): Promise<number> {
    return Number((await this.take(8)).readBigUInt64LE());
  }

  /** CatBoost's size: 32 bits, or all ones and then 64. */
  async size(): Promise<number> {
    const size = await this.uint32();
    return size === 0xffffffff ? this.uint64() : size;
  }

  /** Part names are padded with zeros to 16 bytes. */
  async expectName(name: string): Promise<void> {
    const found = (await this.take(16)).toString('latin1');
    if (found !== name.padEnd(16, '\0')) throw new Flaw(`its part ${name} is damaged`);
  }
}

/** The root table of the flatbuffer at the cursor, which moves past it. */
function flatbuffer(file: ModelFile, length: number) {
  const start = file.position;
  file.skip(length);
  const bytes = (offset: number, count: number): Promise<Buffer> => {
    if (offset < 0 || offset + count > length) throw new Flaw('its header is damaged');
    return file.bytesAt(start + offset, count);
  };
  const uint16 = async (offset: number) => (await bytes(offset, 2)).readUInt16LE();
  const uint32 = async (offset: number) => (await bytes(offset, 4)).readUInt32LE();
  const follow = async (offset: number) => offset + (await uint32(offset));

  /** Where a field's string, vector or table lies. */
  async function field(index: number): Promise<number | undefined> {
    const table = await follow(0);
    const vtable = table - (await bytes(table, 4)).readInt32LE();
    const slot = 4 + 2 * index;
    const offset = slot < (await uint16(vtable)) ? await uint16(vtable + slot) : 0;
    return offset === 0 ? undefined : follow(table + offset);
  }
  const count = async (at: number | undefined) => (at === undefined ? 0 : uint32(at));
  const name = async (at: number | undefined) =>
    (await bytes((at ?? 0) + 4, Math.min(await count(at), 64))).toString('latin1');
  return { field, follow, count, name };
}

function bounded(count: number, most: number): number {
  if (count > most) throw new Flaw('its header is damaged');
  return count;
}

async function walkCounters(file: ModelFile): Promise<void> {
  for (let tables = bounded(await file.size(), MAX_PIECES); tables > 0; tables--) {
    const size = await file.size();
    if (size === 0) throw new Flaw('a table of categorical counters is empty');
    file.skip(size);
  }
}

/** Not every piece of this part has a size, but the part has an end mark. */
async function walkText(file: ModelFile, last: boolean): Promise<void> {
  await file.expectName('text_process_v2');
  if (last) file.position = Math.max(file.position, file.sizeBytes - TEXT_END.length);
  while (file.sizeBytes - file.position >= TEXT_END.length) {
    const length = Math.min(MAX_BLOCK_BYTES, file.sizeBytes - file.position);
    const found = (await file.bytesAt(file.position, length)).indexOf(TEXT_END);
    if (found >= 0) {
      file.skip(found + TEXT_END.length);
      return;
    }
    file.skip(length - TEXT_END.length + 1);
  }
  throw new Flaw('it is cut short: its text features have no end mark');
}

async function walkEmbeddings(file: ModelFile): Promise<void> {
  await file.expectName('embed_process_1');
  const header = flatbuffer(file, await file.uint64());
  for (let left = bounded(await header.count(await header.field(0)), MAX_PIECES); left > 0; left--) {
    file.skip(await file.uint64());
    await file.expectName('EmbedCalcerV1');
    const kind = await file.uint32();
    file.skip(await file.uint64());
    if (kind !== NEAREST_NEIGHBOURS) continue;
    // Its targets, its search index and its points.
    for (const itemBytes of [4, 1, 4]) file.skip(itemBytes * (await file.size()));
  }
}

const PARTS = new Map<string, (file: ModelFile, last: boolean) => Promise<void>>([
  ['static_provider_v1', walkCounters],
  ['text_process_v2', walkText],
  ['embed_process_1', walkEmbeddings],
]);

const LOOKALIKES: [RegExp, string][] = [
  [/^\s*[{[]/, 'JSON'],
  [/^\s*</, 'HTML or XML'],
  [/^PK/, 'a zip archive'],
  [/^PAR1/, 'Parquet'],
  [/^.\x8b/, 'a gzip archive'],
  [/^\x80/, 'a Python pickle'],
];

async function walk(file: ModelFile): Promise<void> {
  if (file.sizeBytes === 0) throw new Flaw('it is empty');
  const magic = (await file.take(4)).toString('latin1');
  if (magic !== 'CBM1') {
    const kind = LOOKALIKES.find(([start]) => start.test(magic))?.[1];
    throw new Flaw(`it does not start with CBM1${kind ? `, and looks like ${kind}` : ''}`);
  }
  const core = flatbuffer(file, await file.size());
  const format = await core.name(await core.field(CORE_FIELD.format));
  if (format !== FORMAT || (await core.field(CORE_FIELD.trees)) === undefined) {
    throw new Flaw('its header is not that of a CatBoost model');
  }
  const list = await core.field(CORE_FIELD.parts);
  const count = bounded(await core.count(list), 16);
  for (let index = 1; index <= count; index++) {
    const name = await core.name(await core.follow((list ?? 0) + 4 * index));
    const walkPart = PARTS.get(name.replaceAll('\0', ''));
    if (!walkPart) throw new Flaw(`it has a part of an unknown kind, ${JSON.stringify(name)}`);
    await walkPart(file, index === count);
  }
}

/** `reason` reads on from "the file is not a model: ". An error of `read` is passed on: it says nothing of the file. */
export async function verifyModel(sizeBytes: number, read: ReadRange): Promise<Validity> {
  try {
    await walk(new ModelFile(sizeBytes, read));
    return { valid: true };
  } catch (error) {
    if (error instanceof Flaw) return { valid: false, reason: error.message };
    throw error;
  }
}
