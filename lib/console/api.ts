/** The page's way to the plane, through the CLI that serves it. */
import { z } from 'zod';
import { ApiClient } from '../client/core/client';
import { CatherdError } from '../client/core/error';
import { pause } from '../client/core/pause';
import { isTransient } from '../client/core/retry';
import { type HttpRequest, Transport } from '../client/core/transport';
import { type Problem, problemSchema } from '../core/api/schemas';
import { reportOutage, watched } from './connection';

const SECRET = 'catherd-secret';
/** Above API Gateway's own limit of 30 s, so that its answer arrives first. */
const PATIENCE_MS = 32_000;
export const RETRY_MS = 2000;

const STOPPED = 'The console has stopped. Run `catherd console` again, and open the URL that it prints.';

interface Reply {
  readonly status: number;
  readonly body: string;
}

/** Moves the secret from the address into storage, so that each view's URL can be copied and opened in a new tab. */
export function takeSecret(): void {
  const [, secret] = /^#secret=([\w-]+)$/.exec(location.hash) ?? [];
  if (!secret) return;
  localStorage.setItem(SECRET, secret);
  history.replaceState(null, '', '#/');
}

/** Stands for a reply that never came, so that its request is repeated wherever that is safe. */
function noReply(detail: string): Reply {
  const problem: Problem = { type: 'about:blank', title: 'No reply', status: 504, code: 'NO_REPLY', detail };
  return { status: problem.status, body: JSON.stringify(problem) };
}

async function send({ url, method, body, headers }: HttpRequest, until: AbortSignal[], patienceMs: number) {
  const timeout = AbortSignal.timeout(patienceMs);
  try {
    const reply = await fetch(url, {
      method,
      body,
      headers: { ...headers, authorization: `Bearer ${localStorage.getItem(SECRET)}` },
      signal: AbortSignal.any([...until, timeout]),
    });
    return { status: reply.status, body: await reply.text() };
  } catch {
    return noReply(timeout.aborted ? `No answer came within ${patienceMs / 1000} s.` : STOPPED);
  }
}

/**
 * A request that starts something may have arrived though its reply did not. So the same request keeps its
 * idempotency key until it has succeeded, through further clicks and reloads, and starts just one job or group.
 */
async function sendOnce(request: HttpRequest, deliver: (request: HttpRequest) => Promise<Reply>) {
  const fresh = request.headers['idempotency-key'];
  if (fresh === undefined) return deliver(request);
  // A hash, since a spec can hold secrets.
  const text = new TextEncoder().encode(`${request.url.pathname} ${request.body}`);
  const name = `unanswered ${new Uint32Array(await crypto.subtle.digest('SHA-256', text)).join()}`;
  const key = sessionStorage.getItem(name) ?? fresh;
  sessionStorage.setItem(name, key);
  const reply = await deliver({ ...request, headers: { ...request.headers, 'idempotency-key': key } });
  // With 422, the plane refuses the key itself.
  if (reply.status < 300 || reply.status === 422) sessionStorage.removeItem(name);
  return reply;
}

/** Its calls end with the signal. */
export const transportUntil = (signal?: AbortSignal, patienceMs = PATIENCE_MS): Transport =>
  new Transport({ url: `${location.origin}/api`, maxAttempts: 2, signal }, (request) => {
    const reply = sendOnce(request, (keyed) => send(keyed, signal ? [signal] : [], patienceMs));
    // The other routes are the console's own, and say nothing of the plane.
    return request.url.pathname.startsWith('/api/v1/') ? watched(reply) : reply;
  });

export const transport = transportUntil();
export const client = new ApiClient(transport);

/** A command to paste into a shell, which runs the example on this very plane. */
export const exampleCommand = (): Promise<string> => transport.request(z.string(), 'GET', '/example-command');

async function failureOf(reply: Response): Promise<CatherdError> {
  const { code, detail, status } = problemSchema.parse(await reply.json());
  return new CatherdError(code, detail, { status });
}

/** Fetches a job's file, or a range of it, by its link. It waits out an outage, and rejects on any other failure. */
export async function fetchFile(link: string, init: RequestInit = {}): Promise<Response> {
  let withdraw: (() => void) | undefined;
  try {
    for (;;) {
      const reply = await fetch(link, init)
        .then(async (head) => new Response(await head.arrayBuffer(), head))
        .catch(() => init.signal?.throwIfAborted());
      if (reply?.ok) return reply;
      const failure = reply ? await failureOf(reply) : new CatherdError('NO_REPLY', STOPPED);
      if (reply && !isTransient(reply.status)) throw failure;
      withdraw ??= reportOutage(failure);
      await pause(RETRY_MS, init.signal ?? undefined);
    }
  } finally {
    withdraw?.();
  }
}
