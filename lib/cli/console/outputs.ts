/**
 * Serves jobs' files to the console. Each has a link that opens it alone, and is shown in a sandbox: without scripts,
 * without the console's origin, and without a way to load anything.
 */
import { createHmac, randomBytes } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { extname } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { LRUCache } from 'lru-cache';
import { send } from '../../client/node/http';
import type { Download } from '../../core/api/schemas';
import { refusal } from './refusal';

const SANDBOX =
  "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'";
const TEXT = 'text/plain; charset=utf-8';

/** What a browser may show. Any other file is only saved. */
const SHOWN: Record<string, string> = {
  '.html': 'text/html; charset=utf-8',
  '.png': 'image/png',
  '.jpg': 'image/jpeg',
  '.jpeg': 'image/jpeg',
  '.txt': TEXT,
  '.log': TEXT,
  '.json': TEXT,
  '.yaml': TEXT,
};

/** A map is read in ranges, and its reader must notice if they come from two versions. */
const RELAYED_HEADERS = ['content-length', 'content-range', 'etag'];

/** As RFC 8187 has it. */
const encodeName = (name: string): string =>
  Array.from(Buffer.from(name), (byte) => `%${byte.toString(16).padStart(2, '0')}`).join('');

const expired = (): Error => refusal(404, 'NOT_FOUND', "This link has expired. Load the job's page again.");

export class Outputs {
  private readonly key = randomBytes(32);
  private readonly files = new LRUCache<string, Download>({ max: 50_000 });

  /** Gives the file's link, which stays the same when its presigned URL is renewed. Each version has its own. */
  offer(file: Download): string {
    const { origin, pathname, searchParams } = new URL(file.url);
    const object = `${origin}${pathname}?${searchParams.get('versionId')}`;
    const link = `/files/${createHmac('sha256', this.key).update(object).digest('base64url')}`;
    this.files.set(link, file);
    return link;
  }

  async serve(
    { pathname, searchParams }: URL,
    request: IncomingMessage,
    response: ServerResponse,
  ): Promise<void> {
    const file = this.files.get(pathname);
    if (!file) throw expired();
    const { range } = request.headers;
    const left = new AbortController();
    response.once('close', () => response.writableFinished || left.abort());
    const headers = range ? { range } : undefined;
    const reply = await send(new URL(file.url), { method: 'GET', headers, signal: left.signal });
    const { statusCode: status = 0 } = reply;
    if (status !== 200 && status !== 206) {
      reply.resume();
      if (status === 416) throw refusal(416, 'BAD_RANGE', 'The file has no such range.');
      throw status >= 500 ? refusal(502, 'UNAVAILABLE', `The file's store answered ${status}.`) : expired();
    }
    const type = searchParams.has('download') ? undefined : SHOWN[extname(file.name).toLowerCase()];
    const name = encodeName(file.name.replace(/^.*\//s, ''));
    response.writeHead(status, {
      ...Object.fromEntries(Object.entries(reply.headers).filter(([key]) => RELAYED_HEADERS.includes(key))),
      'accept-ranges': 'bytes',
      'content-security-policy': SANDBOX,
      'content-type': type ?? 'application/octet-stream',
      'content-disposition': `${type ? 'inline' : 'attachment'}; filename*=UTF-8''${name}`,
    });
    await pipeline(reply, response);
  }
}
