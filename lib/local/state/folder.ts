/** A state folder's files. What has been written survives the end of this process, however it comes. */
import { createHash, randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import path from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { z } from 'zod';
import { decode } from '../../app/stores/encoding';
import { LocalError } from '../error';
import { tryToTake } from '../exclusive';
import {
  type Entry,
  entrySchema,
  type Header,
  headerSchema,
  logLineSchema,
  type SavedLogLine,
  STATE_FORMAT,
} from './format';

const HEADER = 'state.json';
const JOURNAL = 'journal.jsonl';
const LOCK = 'lock';
const NEWLINE = 0x0a;

export class StateInUse extends LocalError {}

/** Where the plane that runs on a folder leaves its address. The inode keeps a copy of the folder from finding it. */
export const registryIn = (folder: string): string =>
  path.join(folder, 'running', String(fs.statSync(folder, { throwIfNoEntry: false, bigint: true })?.ino));

/** A last line without its end was being written at a crash, and nobody was told of it. */
function* readLines<T>(file: string, schema: z.ZodType<T>): Generator<T> {
  const bytes = fs.existsSync(file) ? fs.readFileSync(file) : Buffer.alloc(0);
  for (let start = 0, line = 1, end; (end = bytes.indexOf(NEWLINE, start)) >= 0; start = end + 1, line++) {
    const decoded = decode(bytes.toString('utf8', start, end), schema);
    if ('unreadable' in decoded)
      throw new LocalError(
        `Line ${line} of ${file} is damaged (${decoded.unreadable}). Restore the file, or delete that line.`,
      );
    yield decoded.value;
  }
}

function replaceFile(file: string, documents: Iterable<unknown>): void {
  const handle = fs.openSync(`${file}.draft`, 'w', 0o600);
  try {
    for (const document of documents) fs.appendFileSync(handle, `${JSON.stringify(document)}\n`);
    fs.fsyncSync(handle);
  } finally {
    fs.closeSync(handle);
  }
  fs.renameSync(`${file}.draft`, file);
}

function readHeader(root: string): Header | undefined {
  const file = path.join(root, HEADER);
  const names = fs.readdirSync(root).filter((name) => !/^(\.|lock\b|state\.json\.draft$)/.test(name));
  if (names.length === 0) return undefined;
  const decoded = decode(names.includes(HEADER) ? fs.readFileSync(file, 'utf8') : '', headerSchema);
  if ('unreadable' in decoded)
    throw new LocalError(
      `${root} holds other files, and no ${HEADER} of catherd's. Name an empty or a new folder.`,
    );
  if (decoded.value.format !== STATE_FORMAT)
    throw new LocalError(
      `${root} has format ${decoded.value.format}, which takes a later release of catherd.`,
    );
  return decoded.value;
}

export class StateFolder {
  private header: Header;
  readonly isNew: boolean;
  isFrozen = false;
  private fail: (error: Error) => void = () => undefined;
  /** Resolves if a write fails. The plane must then stop, since the folder would no longer follow it. */
  readonly failure = new Promise<Error>((resolve) => (this.fail = resolve));

  /** Takes the folder for this process alone, or throws `StateInUse`. */
  constructor(readonly root: string) {
    fs.mkdirSync(root, { recursive: true, mode: 0o700 });
    // Once before the lock, so that nothing is written into a stranger's folder.
    readHeader(root);
    if (!tryToTake(this.pathOf(LOCK)))
      throw new StateInUse(`Another plane is using ${root}. If none is running, remove ${this.pathOf(LOCK)}`);
    const header = readHeader(root);
    this.isNew = !header;
    if (this.isNew) fs.chmodSync(root, 0o700);
    this.header = header ?? { format: STATE_FORMAT };
    replaceFile(this.pathOf(HEADER), [this.header]);
    for (const name of ['objects', 'logs']) fs.mkdirSync(this.pathOf(name), { recursive: true });
  }

  get login(): Header['login'] {
    return this.header.login;
  }

  saveLogin(login: Header['login']): void {
    this.header = { ...this.header, login };
    replaceFile(this.pathOf(HEADER), [this.header]);
  }

  /** When the last plane was last heard of. */
  get writtenAtMs(): number {
    return Math.floor(fs.statSync(this.pathOf(JOURNAL), { throwIfNoEntry: false })?.mtimeMs ?? 0);
  }

  entries(): Iterable<Entry> {
    return readLines(this.pathOf(JOURNAL), entrySchema);
  }

  append(entry: Entry): void {
    this.appendLines(this.pathOf(JOURNAL), [entry]);
  }

  /** Replaces the journal at once, and then deletes the contents that it no longer names. */
  compact(entries: readonly Entry[]): void {
    replaceFile(this.pathOf(JOURNAL), entries);
    const named = new Set(entries.map(({ object }) => object?.sha256));
    for (const name of fs.readdirSync(this.pathOf('objects')))
      if (!named.has(name)) fs.rmSync(this.objectFile(name), { force: true, recursive: true });
  }

  objectFile(sha256: string): string {
    return this.pathOf('objects', sha256);
  }

  /** Gives their SHA-256. */
  async saveContents(contents: AsyncIterable<Uint8Array> | Iterable<Uint8Array>): Promise<string> {
    const [draft, hash] = [this.objectFile(`${randomUUID()}.draft`), createHash('sha256')];
    async function* hashed(): AsyncGenerator<Uint8Array> {
      for await (const chunk of contents) {
        hash.update(chunk);
        yield chunk;
      }
    }
    await pipeline(hashed, fs.createWriteStream(draft));
    const sha256 = hash.digest('hex');
    fs.renameSync(draft, this.objectFile(sha256));
    return sha256;
  }

  logLines(stream: string): SavedLogLine[] {
    return [...readLines(this.logFile(stream), logLineSchema)];
  }

  appendLog(stream: string, lines: readonly SavedLogLine[]): void {
    this.appendLines(this.logFile(stream), lines);
  }

  /** Nothing is written after this, so the folder stays as it was at one moment. */
  freeze(): void {
    this.isFrozen = true;
  }

  abandon(cause: unknown): void {
    if (!this.isFrozen)
      this.fail(new LocalError(`Cannot keep the plane's state in ${this.root}: ${String(cause)}`));
    this.freeze();
  }

  close(): void {
    this.freeze();
    if (this.holdsLock) fs.rmSync(this.pathOf(LOCK));
  }

  private get holdsLock(): boolean {
    const lock = this.pathOf(LOCK);
    return !!fs.lstatSync(lock, { throwIfNoEntry: false }) && fs.readlinkSync(lock) === String(process.pid);
  }

  private appendLines(file: string, documents: readonly unknown[]): void {
    if (this.isFrozen) throw new LocalError(`${this.root} is closed.`);
    if (!this.holdsLock) throw new Error('the folder or its lock has been removed');
    fs.appendFileSync(file, documents.map((document) => `${JSON.stringify(document)}\n`).join(''));
  }

  private logFile(stream: string): string {
    return this.pathOf('logs', `${encodeURIComponent(stream)}.jsonl`);
  }

  private pathOf(...parts: string[]): string {
    return path.join(this.root, ...parts);
  }
}
