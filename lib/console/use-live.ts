import { useEffect, useState } from 'preact/hooks';

const BUSY_MS = 2000;
export const QUIET_MS = 15_000;

export interface Live<T> {
  /** The last that could be read. It stays while later reads fail. */
  readonly value?: T;
  readonly error?: Error;
  readonly refresh: () => void;
}

export const asError = (thrown: unknown): Error =>
  thrown instanceof Error ? thrown : new Error(String(thrown));

/**
 * Reads again and again: often while `isBusy`, else seldom, and never in a hidden tab, since each read is paid for.
 * It starts afresh when `subject` changes, and reads at once when `version` does.
 */
export function useLive<T>(
  subject: string,
  read: () => Promise<T>,
  { isBusy, version }: { isBusy?: (value: T) => boolean; version?: unknown } = {},
): Live<T> {
  const [state, setState] = useState<{ subject?: string; value?: T; error?: Error }>({});
  const [refreshes, setRefreshes] = useState(0);
  useEffect(() => {
    const ended = new AbortController();
    const { signal } = ended;
    let timer: number | undefined;
    async function load(): Promise<void> {
      if (document.hidden)
        return document.addEventListener('visibilitychange', () => void load(), { once: true, signal });
      let waitMs = BUSY_MS;
      try {
        const value = await read();
        if (!signal.aborted) setState({ subject, value });
        if (!isBusy?.(value)) waitMs = QUIET_MS;
      } catch (thrown) {
        if (!signal.aborted)
          setState((last) => ({ ...(last.subject === subject && last), subject, error: asError(thrown) }));
      }
      if (!signal.aborted) timer = window.setTimeout(() => void load(), waitMs);
    }
    void load();
    return () => {
      ended.abort();
      clearTimeout(timer);
    };
  }, [subject, version, refreshes]);
  return { ...(state.subject === subject && state), refresh: () => setRefreshes((count) => count + 1) };
}
