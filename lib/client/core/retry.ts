/** When a request is repeated, and after how long. */
import type { CatherdError } from './error';
import { pause } from './pause';

const DEFAULT_ATTEMPTS = 6;
const FIRST_BACKOFF_MS = 200;
const MAX_BACKOFF_MS = 20_000;

export interface Persistence {
  readonly maxAttempts?: number;
  readonly signal?: AbortSignal;
}

export const isTransient = (status: number): boolean => status === 408 || status === 429 || status >= 500;

export const errorCodeOf = (error: unknown): unknown =>
  typeof error === 'object' && error !== null && 'code' in error ? error.code : undefined;

/** A failed connection to several addresses has a code, but no message. */
export const reasonOf = (error: unknown): string =>
  String((error as Partial<Error> | undefined)?.message || (errorCodeOf(error) ?? error));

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
