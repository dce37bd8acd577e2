/**
 * Serves jobs' files to the console. Each has a link that opens it alone, and is shown in a sandbox: without scripts,
 * without the console's origin, and without a way to load anything.
 */
import { createHmac, randomBytes } from 'node:crypto';
import type { ServerResponse } from 'node:http';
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

/** As RFC 8187 has it. */
const encodeName = (name: string): string =>
  Array.from(Buffer.from(name), (byte) => `%${byte.toString(16).padStart(2, '0')}`).join('');

export class Outputs {
  private readonly key = randomBytes(32);
  private readonly files = new LRUCache<string, Download>({ max: 20_000 });

  /** Gives the file's link, which stays the same when its presigned URL is renewed. */
  offer(file: Download): string {
    const object = file.url.replace(/\?.*/s, '');
    const link = `/files/${createHmac('sha256', this.key).update(object).digest('base64url')}`;
    this.files.set(link, file);
    return link;
  }

  async serve({ pathname, searchParams }: URL, response: ServerResponse): Promise<void> {
    const file = this.files.get(pathname);
    const reply = file && (await send(new URL(file.url), { method: 'GET' }));
    if (!file || reply?.statusCode !== 200) {
      reply?.resume();
      throw refusal(404, 'NOT_FOUND', "This link has expired. Load the job's page again.");
    }
    const type = searchParams.has('download') ? undefined : SHOWN[extname(file.name).toLowerCase()];
    const name = encodeName(file.name.replace(/^.*\//s, ''));
    const length = reply.headers['content-length'];
    response.writeHead(200, {
      'content-security-policy': SANDBOX,
      'content-type': type ?? 'application/octet-stream',
      'content-disposition': `${type ? 'inline' : 'attachment'}; filename*=UTF-8''${name}`,
      ...(length && { 'content-length': length }),
    });
    await pipeline(reply, response);
  }
}
