/**
 * Serves the console, and makes its calls with the user's credentials. So each call must bring this launch's secret,
 * and come from the console's own page. The secret is no cookie, since a browser sends those to every local port.
 */
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { createServer, type IncomingMessage, type ServerResponse, STATUS_CODES } from 'node:http';
import { extname, join } from 'node:path';
import { CatherdError } from '../../client';
import { reasonOf } from '../../client/core/retry';
import type { Problem } from '../../core/api/schemas';
import { isSame, newSecret } from '../../local/access/secret';
import { close, listen } from '../../local/loopback';
import { PACKAGE_ROOT } from '../../local/paths';
import { answerCall, type Backend } from './calls';
import { FileLinks } from './file-links';
import { serveOutput } from './outputs';
import { refusal } from './refusal';

/** The page's own files. A chunk is a script that is loaded only by the views that need it. */
const ASSET = /^\/(app\.css|app\.js|chunks\/[\w-]+\.js)?$/;
const ASSET_TYPES: Record<string, string> = {
  '.html': 'text/html',
  '.css': 'text/css',
  '.js': 'text/javascript',
};

const COMMON_HEADERS = {
  'cache-control': 'no-store',
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
};

/** Not `'self'` for scripts and styles: jobs' files are served here too. */
const policyFor = (origin: string): string =>
  [
    "default-src 'none'",
    `script-src ${origin}/app.js ${origin}/chunks/`,
    `style-src ${origin}/app.css`,
    "img-src 'self' data:",
    "connect-src 'self'",
    `frame-src ${origin}/files/`,
    "frame-ancestors 'none'",
    "base-uri 'none'",
    "form-action 'none'",
    "require-trusted-types-for 'script'",
  ].join('; ');

/** Another name in `Host` is a page that has pointed its own domain at this machine. `localhost` is for tunnels. */
function originOf({ headers, socket }: IncomingMessage): string {
  const origin = `http://${headers.host}`;
  if (!['127.0.0.1', 'localhost'].some((name) => headers.host === `${name}:${socket.localPort}`))
    throw refusal(403, 'WRONG_HOST', 'The console answers only at the address that it printed.');
  const isForeign =
    /^(cross|same)-site$/.test(String(headers['sec-fetch-site'])) && headers['sec-fetch-mode'] !== 'navigate';
  if (isForeign || (headers.origin ?? origin) !== origin)
    throw refusal(403, 'WRONG_ORIGIN', 'The console answers only its own page.');
  return origin;
}

function sendJson(response: ServerResponse, status: number, body: unknown): void {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
}

async function sendAsset(response: ServerResponse, pathname: string): Promise<void> {
  const file = join(PACKAGE_ROOT, 'dist/console', pathname === '/' ? 'index.html' : pathname);
  if (!ASSET.test(pathname) || !existsSync(file))
    throw refusal(404, 'NOT_FOUND', 'The console has no such page.');
  const contents = await readFile(file);
  response.writeHead(200, { 'content-type': `${ASSET_TYPES[extname(file)]}; charset=utf-8` }).end(contents);
}

function sendProblem(response: ServerResponse, error: unknown): void {
  if (response.headersSent) return void response.destroy();
  const known = error instanceof CatherdError ? error : refusal(500, 'INTERNAL', reasonOf(error));
  const { code, message: detail, errors } = known;
  const status = known.status && known.status >= 400 ? known.status : code === 'NO_CREDENTIALS' ? 403 : 502;
  const title = STATUS_CODES[status] ?? 'Error';
  sendJson(response, status, {
    type: 'about:blank',
    title,
    status,
    detail,
    code,
    errors: [...errors],
  } satisfies Problem);
}

export interface ConsoleServer {
  /** Holds the secret. */
  readonly url: string;
  close(): Promise<void>;
}

export async function startConsole(
  transport: Backend['transport'],
  ownRoutes?: Backend['ownRoutes'],
): Promise<ConsoleServer> {
  const secret = newSecret();
  const links = new FileLinks(transport);

  async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    response.setHeaders(new Headers(COMMON_HEADERS));
    const origin = originOf(request);
    response.setHeader('content-security-policy', policyFor(origin));
    const url = new URL(origin + request.url);
    const { pathname } = url;
    if (pathname.startsWith('/api/')) {
      if (!isSame(request.headers.authorization, `Bearer ${secret}`))
        throw refusal(
          401,
          'WRONG_SECRET',
          'Open the URL that `catherd console` printed. Each launch has a new one.',
        );
      return sendJson(response, 200, await answerCall(request, url, { transport, ownRoutes, links }));
    }
    if (request.method !== 'GET') throw refusal(405, 'METHOD_NOT_ALLOWED', 'This takes only GET.');
    if (pathname.startsWith('/files/')) return serveOutput(links, url, request, response);
    return sendAsset(response, pathname);
  }

  const server = createServer((request, response) => {
    answer(request, response).catch((error: unknown) => sendProblem(response, error));
  });
  const origin = await listen(server);
  return { url: `${origin}/#secret=${secret}`, close: () => close(server) };
}
