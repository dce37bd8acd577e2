/**
 * Serves jobs' files to the console. Each has a link that opens it alone, and is shown in a sandbox: without scripts,
 * without the console's origin, and without a way to load anything.
 */
import type { IncomingMessage, ServerResponse } from 'node:http';
import { extname } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { FileLinks } from './file-links';

const SANDBOX =
  "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'";
const HTML = 'text/html; charset=utf-8';
const TEXT = 'text/plain; charset=utf-8';

/** What a browser may show. Any other file is only saved. */
const SHOWN: Record<string, string> = {
  '.html': HTML,
  '.htm': HTML,
  '.png': 'image/png',
  '.jpg': 'image/jpeg',
  '.jpeg': 'image/jpeg',
  '.gif': 'image/gif',
  '.webp': 'image/webp',
  '.txt': TEXT,
  '.md': TEXT,
  '.log': TEXT,
  '.json': TEXT,
  '.yaml': TEXT,
  '.yml': TEXT,
};

/** A map is read in ranges, and its reader must notice if they come from two versions. */
const RELAYED_HEADERS = ['content-length', 'content-range', 'etag'];

/** As RFC 8187 has it. */
const encodeName = (name: string): string =>
  Array.from(Buffer.from(name), (byte) => `%${byte.toString(16).padStart(2, '0')}`).join('');

export async function serveOutput(
  links: FileLinks,
  { pathname, searchParams }: URL,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const { range } = request.headers;
  const left = new AbortController();
  response.once('close', () => response.writableFinished || left.abort());
  const headers = range ? { range } : undefined;
  const { name: path, reply } = await links.open(pathname, { headers, signal: left.signal });
  const type = searchParams.has('download') ? undefined : SHOWN[extname(path).toLowerCase()];
  const name = encodeName(path.replace(/^.*\//s, ''));
  response.writeHead(reply.statusCode ?? 200, {
    ...Object.fromEntries(Object.entries(reply.headers).filter(([key]) => RELAYED_HEADERS.includes(key))),
    'accept-ranges': 'bytes',
    'content-security-policy': SANDBOX,
    'content-type': type ?? 'application/octet-stream',
    'content-disposition': `${type ? 'inline' : 'attachment'}; filename*=UTF-8''${name}`,
  });
  await pipeline(reply, response);
}
