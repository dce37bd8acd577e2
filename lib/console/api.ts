/** The page's way to the plane, through the CLI that serves it. */
import { ApiClient } from '../client/core/client';
import { CatherdError } from '../client/core/error';
import { Transport } from '../client/core/transport';

const SECRET = 'catherd-secret';

/** Moves the secret from the address into storage, so that each view's URL can be copied and opened in a new tab. */
export function takeSecret(): void {
  const [, secret] = /^#secret=([\w-]+)$/.exec(location.hash) ?? [];
  if (!secret) return;
  localStorage.setItem(SECRET, secret);
  history.replaceState(null, '', '#/');
}

/** Its calls end with the signal. */
export const transportUntil = (signal?: AbortSignal): Transport =>
  new Transport({ url: `${location.origin}/api`, maxAttempts: 2, signal }, async (request) => {
    const headers = { ...request.headers, authorization: `Bearer ${localStorage.getItem(SECRET)}` };
    const reply = await fetch(request.url, {
      method: request.method,
      body: request.body,
      headers,
      signal,
    }).catch(() => {
      const message =
        'The console has stopped. Run `catherd console` again, and open the URL that it prints.';
      throw new CatherdError('UNREACHABLE', message);
    });
    return { status: reply.status, body: await reply.text() };
  });

export const transport = transportUntil();
export const client = new ApiClient(transport);
