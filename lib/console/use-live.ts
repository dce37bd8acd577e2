import { useEffect, useState } from 'preact/hooks';
import { CatherdError } from '../client/core/error';
import { RETRY_MS } from './api';
import { isOutage } from './connection';

const BUSY_MS = 2000;
export const QUIET_MS = 15_000;

export interface Live<T> {
  /** The last that could be read. It stays while later reads fail, unless they find that it is gone. */
  readonly value?: T;
  readonly error?: Error;
  readonly refresh: () => void;
}

interface LiveOptions<T> {
  readonly isBusy?: (value: T) => boolean;
  /** It will not change any more, so it is not read again. */
  readonly isSettled?: (value: T) => boolean;
  readonly version?: unknown;
}

export const asError = (thrown: unknown): Error =>
  thrown instanceof Error ? thrown : new Error(String(thrown));

/** The plane has understood the request and turned it down, as it would again. */
export const isRefusal = (error: unknown): error is CatherdError =>
  error instanceof CatherdError && (error.status ?? 0) >= 400 && !isOutage(error);

/**
 * Reads again and again: often while `isBusy`, else seldom, and never in a hidden tab or after a refusal, since each
 * read is paid for. It starts afresh when `subject` changes, and reads at once when `version` does.
 */
export function useLive<T>(
  subject: string,
  read: () => Promise<T>,
  { isBusy, isSettled, version }: LiveOptions<T> = {},
): Live<T> {
  const [state, setState] = useState<{ subject?: string; value?: T; error?: Error }>({});
  const [refreshes, setRefreshes] = useState(0);
  useEffect(() => {
    const ended = new AbortController();
    const { signal } = ended;
    let timer: number | undefined;
    const loadIn = (waitMs: number): void => void (timer = window.setTimeout(() => void load(), waitMs));
    async function load(): Promise<void> {
      if (document.hidden)
        return document.addEventListener('visibilitychange', () => void load(), { once: true, signal });
      try {
        const value = await read();
        if (signal.aborted) return;
        setState({ subject, value });
        if (!isSettled?.(value)) loadIn(isBusy?.(value) ? BUSY_MS : QUIET_MS);
      } catch (thrown) {
        if (signal.aborted) return;
        const error = asError(thrown);
        if (isRefusal(error)) return setState({ subject, error });
        setState((last) => ({ ...(last.subject === subject && last), subject, error }));
        loadIn(isOutage(error) ? RETRY_MS : QUIET_MS);
      }
    }
    void load();
    return () => {
      ended.abort();
      clearTimeout(timer);
    };
  }, [subject, version, refreshes]);
  return { ...(state.subject === subject && state), refresh: () => setRefreshes((count) => count + 1) };
}
