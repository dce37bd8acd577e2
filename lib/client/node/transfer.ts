/** Files to and from presigned URLs. Those hold signatures, so no message quotes them. */
import { createHash, randomUUID } from 'node:crypto';
import { createReadStream, createWriteStream } from 'node:fs';
import { lstat, mkdir, rename, rm } from 'node:fs/promises';
import type { IncomingMessage } from 'node:http';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import type { Download } from '../../core/api/schemas';
import { CatherdError } from '../core/error';
import { errorCodeOf, isTransient, type Persistence, reasonOf, retrying, TryAgain } from '../core/retry';
import { type Outgoing, send } from './http';
import { isLoopback } from './signing';

export const TRANSFER_CONCURRENCY = 8;

type Fail = (reason: string, cause?: unknown) => CatherdError;

const failing =
  (what: string): Fail =>
  (reason, cause) =>
    new CatherdError('TRANSFER_FAILED', `Cannot ${what}: ${reason}.`, { cause });

/** S3 turned a URL down, as it does after its hour, or once the credentials that signed it have ended. */
class Expired extends CatherdError {}

/**
 * Gives a way to run a transfer on each of `files`. When a URL has expired, `signAgain` fetches new ones for all of
 * them. A transfer fails only if a URL that was signed for its own sake is turned down too.
 */
export function renewing<File extends { name: string }>(
  files: readonly File[],
  signAgain: () => Promise<File[]>,
) {
  let latest = Promise.resolve(files);
  return async <T>(name: string, transfer: (file: File) => Promise<T>): Promise<T> => {
    for (let hasSigned = false; ;) {
      const used = latest;
      const file = (await used).find((one) => one.name === name);
      if (!file) throw new CatherdError('BAD_REPLY', `The plane gave no URL for ${name}.`);
      try {
        return await transfer(file);
      } catch (error) {
        if (!(error instanceof Expired) || hasSigned) throw error;
        hasSigned = latest === used;
        if (hasSigned) latest = signAgain();
      }
    }
  };
}

type WithUrl = ReturnType<typeof renewing<Download>>;

/** Faults of this machine's disk, which another try would not mend. */
const isLocalFault = (error: unknown): boolean =>
  ['ENOSPC', 'EDQUOT', 'EACCES', 'EROFS', 'ENOENT', 'EISDIR'].includes(String(errorCodeOf(error)));

const rethrow = (fail: Fail) => (cause: unknown) => {
  throw isLocalFault(cause) ? cause : new TryAgain(fail(reasonOf(cause), cause));
};

/** A local plane is silent while it hashes a file, which can be of gigabytes. */
const LOCAL_IDLE_MS = 600_000;

async function exchange(url: string, request: Outgoing, fail: Fail): Promise<IncomingMessage> {
  const idleMs = isLoopback(new URL(url)) ? LOCAL_IDLE_MS : undefined;
  const response = await send(new URL(url), { ...request, idleMs }).catch(rethrow(fail));
  const status = response.statusCode ?? 0;
  if (status < 300) return response;
  const code = /<Code>(\w+)</.exec(await text(response).catch(() => ''))?.[1];
  if (code === 'BadDigest') throw fail('it has changed while it was being sent');
  const failure = fail(`S3 answered ${status}${code ? ` (${code})` : ''}`);
  if (status === 403 || code === 'ExpiredToken') throw new Expired(failure.code, failure.message);
  throw isTransient(status) || code === 'RequestTimeout' ? new TryAgain(failure) : failure;
}

export async function digestOf(
  path: string,
  signal?: AbortSignal,
): Promise<{ sizeBytes: number; sha256: string }> {
  const [file, hash] = [createReadStream(path, { signal, highWaterMark: 1024 * 1024 }), createHash('sha256')];
  for await (const chunk of file as AsyncIterable<Buffer>) hash.update(chunk);
  return { sizeBytes: file.bytesRead, sha256: hash.digest('hex') };
}

/** `onProgress` gets the bytes that have been read for the current try. */
export async function putFile(
  {
    path,
    sizeBytes,
    url,
    ...signed
  }: { path: string; sizeBytes: number; url: string; headers?: Record<string, string> },
  persistence: Persistence,
  onProgress: (bytes: number) => void,
): Promise<void> {
  await retrying(persistence, async () => {
    // The URL is signed for this length, so a file that has grown since is cut to it.
    const file = sizeBytes === 0 ? undefined : createReadStream(path, { end: sizeBytes - 1 });
    file?.on('data', () => onProgress(file.bytesRead)).pause();
    const headers = { ...signed.headers, 'content-length': String(sizeBytes) };
    const request = { method: 'PUT', headers, body: file, signal: persistence.signal };
    (await exchange(url, request, failing(`upload ${path}`))).resume();
  });
}

/** Makes the folders for a name that a job chose. Gives no path unless it lies inside `folder`. */
async function placeFor(folder: string, name: string): Promise<string | undefined> {
  const parts = name.split('/');
  if (name.includes('\0') || parts.some((part) => ['', '.', '..'].includes(part))) return undefined;
  // No file system takes a longer name. On Windows a colon names a drive or a stream, and a backslash a folder.
  if (parts.some((part) => Buffer.byteLength(part) > 255)) return undefined;
  if (process.platform === 'win32' && /[:\\\p{Cc}]/u.test(name)) return undefined;

  let parent = folder;
  for (const part of parts.slice(0, -1)) {
    parent = join(parent, part);
    await mkdir(parent).catch((error: unknown) => {
      if (errorCodeOf(error) !== 'EEXIST') throw error;
    });
    // A link could lead anywhere.
    if (!(await lstat(parent)).isDirectory()) return undefined;
  }
  const path = join(folder, name);
  const existing = await lstat(path).catch(() => undefined);
  return existing?.isDirectory() ? undefined : path;
}

/** The start of a download, which the next request goes on from. */
interface Unfinished {
  readonly path: string;
  sizeBytes: number;
  /** Of the object that these bytes are from. Without one, a download begins anew. */
  etag?: string;
}

async function fetchRest(file: Download, got: Unfinished, fail: Fail, signal?: AbortSignal): Promise<void> {
  const canGoOn = got.etag !== undefined && got.sizeBytes > 0 && got.sizeBytes < file.sizeBytes;
  const headers = canGoOn ? { range: `bytes=${got.sizeBytes}-` } : undefined;
  const response = await exchange(file.url, { method: 'GET', headers, signal }, fail);
  const start = response.statusCode === 206 ? got.sizeBytes : 0;
  if (start > 0 && response.headers.etag !== got.etag) {
    response.destroy();
    got.etag = undefined;
    throw new TryAgain(fail('it has changed while it was being fetched'));
  }
  got.etag = response.headers.etag;
  let sizeBytes = start;
  async function* measure(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    for await (const chunk of chunks) {
      sizeBytes += chunk.length;
      if (sizeBytes > file.sizeBytes) throw new Error(`it has more than ${file.sizeBytes} bytes`);
      yield chunk;
    }
  }
  const written = createWriteStream(got.path, { start, flags: start > 0 ? 'r+' : 'w' });
  await pipeline(response, measure, written)
    .catch(rethrow(fail))
    .finally(() => (got.sizeBytes = start + written.bytesWritten));
  if (sizeBytes < file.sizeBytes) throw new TryAgain(fail(`got ${sizeBytes} of ${file.sizeBytes} bytes`));
}

/** A file of gigabytes may take hours, and break off often. So only tries that bring nothing new are counted. */
async function fetchChecked(
  name: string,
  withUrl: WithUrl,
  path: string,
  persistence: Persistence,
): Promise<void> {
  const fail = failing(`download ${name}`);
  const got: Unfinished = { path, sizeBytes: 0 };
  let mostBytes = 0;
  const isDone = async (file: Download): Promise<boolean> => {
    try {
      await fetchRest(file, got, fail, persistence.signal);
    } catch (error) {
      if (!(error instanceof TryAgain) || got.sizeBytes <= mostBytes) throw error;
      mostBytes = got.sizeBytes;
      return false;
    }
    const sha256 = file.sha256 && (await digestOf(path, persistence.signal)).sha256;
    if (sha256 !== file.sha256) throw new TryAgain(fail(`its SHA-256 is ${sha256}, not ${file.sha256}`));
    return true;
  };
  while (!(await withUrl(name, (file) => retrying(persistence, () => isDone(file)))));
}

/**
 * Saves a file inside `folder`, and gives its path, or nothing if its name is unfit.
 * The file gets its name only once its size is right, and its SHA-256 where the plane knows one.
 */
export async function saveFile(
  name: string,
  withUrl: WithUrl,
  folder: string,
  persistence: Persistence,
): Promise<string | undefined> {
  await mkdir(folder, { recursive: true });
  const path = await placeFor(folder, name);
  if (path === undefined) return undefined;
  const partial = join(dirname(path), `.${randomUUID()}.partial`);
  try {
    await fetchChecked(name, withUrl, partial, persistence);
    await rename(partial, path);
    return path;
  } catch (error) {
    // In S3 one name can be a file and a folder at once, and the folder may have been made meanwhile.
    if (errorCodeOf(error) === 'EISDIR') return undefined;
    throw error;
  } finally {
    await rm(partial, { force: true });
  }
}

export function readText({ name, url }: Download, persistence: Persistence): Promise<string> {
  const fail = failing(`read ${name}`);
  return retrying(persistence, async () =>
    text(await exchange(url, { method: 'GET', signal: persistence.signal }, fail)).catch(rethrow(fail)),
  );
}
