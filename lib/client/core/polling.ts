import { CatherdError } from './error';
import { isTransient } from './retry';
import { pause } from './pause';
import { isGone } from './transport';

const MIN_INTERVAL_MS = 250;
const MAX_INTERVAL_MS = 5000;
/** A wait of hours should outlast a network that drops for minutes. */
const MAX_OUTAGE_MS = 5 * 60_000;

/** A tenth of the time spent so far: short jobs feel instant, and long ones cost few requests. */
export const pollIntervalMs = (waitedMs: number): number =>
  Math.min(Math.max(waitedMs / 10, MIN_INTERVAL_MS), MAX_INTERVAL_MS);

const isOutage = (error: unknown): boolean =>
  error instanceof CatherdError &&
  (error.status === undefined
    ? error.code === 'UNREACHABLE' && !isGone(error.cause)
    : isTransient(error.status));

/** Wraps reads so that, once one has worked, later ones wait out an outage. */
export function patience(signal?: AbortSignal): <T>(read: () => Promise<T>) => Promise<T> {
  let hasWorked = false;
  return async (read) => {
    const startedAtMs = Date.now();
    for (;;) {
      try {
        const value = await read();
        hasWorked = true;
        return value;
      } catch (error) {
        const outageMs = Date.now() - startedAtMs;
        if (!hasWorked || !isOutage(error) || outageMs > MAX_OUTAGE_MS) throw error;
        await pause(pollIntervalMs(outageMs), signal);
      }
    }
  };
}

export interface Polling<T> {
  readonly until: (value: T) => boolean;
  readonly onUpdate?: (value: T) => void;
  readonly signal?: AbortSignal;
}

export async function poll<T>(read: () => Promise<T>, { until, onUpdate, signal }: Polling<T>): Promise<T> {
  const patiently = patience(signal);
  const startedAtMs = Date.now();
  for (;;) {
    const value = await patiently(read);
    onUpdate?.(value);
    if (until(value)) return value;
    await pause(pollIntervalMs(Date.now() - startedAtMs), signal);
  }
}
