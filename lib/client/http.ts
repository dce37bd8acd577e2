/** One HTTP exchange, and the rule for repeating it. */
import { request as httpRequest, type IncomingMessage } from 'node:http';
import { request as httpsRequest } from 'node:https';
import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { types } from 'node:util';
import type { CatherdError } from './error';

/** Above API Gateway's own limit of 30 s, so that its answer arrives first. */
const IDLE_TIMEOUT_MS = 40_000;
const DEFAULT_ATTEMPTS = 6;
const FIRST_BACKOFF_MS = 200;
const MAX_BACKOFF_MS = 20_000;

export interface Persistence {
  readonly maxAttempts?: number;
  readonly signal?: AbortSignal;
}

export interface Outgoing {
  readonly method: string;
  readonly headers?: Record<string, string>;
  readonly body?: string | Readable;
  readonly signal?: AbortSignal;
}

/** Not `fetch`: that unpacks gzipped objects, which breaks their checksums, and buffers large uploads. */
export function send(url: URL, { body, ...options }: Outgoing): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    const open = url.protocol === 'https:' ? httpsRequest : httpRequest;
    const request = open(url, { ...options, timeout: IDLE_TIMEOUT_MS }, resolve);
    request.on('error', reject);
    request.on('timeout', () => request.destroy(new Error(`no answer for ${IDLE_TIMEOUT_MS / 1000} s`)));
    if (typeof body !== 'object') return void request.end(body);
    request.on('close', () => body.destroy());
    body.on('error', (error) => request.destroy(error)).pipe(request);
  });
}

export const isTransient = (status: number): boolean => status === 408 || status === 429 || status >= 500;

export const errorCodeOf = (error: unknown): unknown =>
  typeof error === 'object' && error !== null && 'code' in error ? error.code : undefined;

/** A failed connection to several addresses has a code, but no message. */
export const reasonOf = (error: unknown): string =>
  (types.isNativeError(error) && error.message) || String(errorCodeOf(error) ?? error);

/** Thrown inside `retrying`, to ask for another try. */
export class TryAgain extends Error {
  constructor(
    readonly failure: CatherdError,
    readonly afterMs = 0,
  ) {
    super(failure.message);
  }
}

export async function retrying<T>(persistence: Persistence, action: () => Promise<T>): Promise<T> {
  const { maxAttempts = DEFAULT_ATTEMPTS, signal } = persistence;
  for (let attempt = 1; ; attempt++) {
    try {
      return await action();
    } catch (error) {
      signal?.throwIfAborted();
      if (!(error instanceof TryAgain)) throw error;
      if (attempt >= maxAttempts) throw error.failure;
      const jitteredMs = Math.random() * FIRST_BACKOFF_MS * 2 ** (attempt - 1);
      await pause(Math.min(error.afterMs + jitteredMs, MAX_BACKOFF_MS), signal);
    }
  }
}

/** Sleeps. When the signal ends it, its own reason is thrown, as from any other call. */
export async function pause(ms: number, signal?: AbortSignal): Promise<void> {
  await sleep(ms, undefined, { signal }).catch(() => signal?.throwIfAborted());
}
