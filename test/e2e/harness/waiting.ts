import { setTimeout as sleep } from 'node:timers/promises';
import { inspect } from 'node:util';

const PATIENCE_MS = 150_000;
const MAX_POLL_MS = 500;

/** Reads until `holds`, and returns that value. If it never does, the error shows the last one. */
export async function until<T>(
  read: () => T | Promise<T>,
  holds: (value: T) => unknown = Boolean,
): Promise<T> {
  const error = new Error();
  const deadlineMs = Date.now() + PATIENCE_MS;
  for (let pauseMs = 50; ; pauseMs = Math.min(2 * pauseMs, MAX_POLL_MS)) {
    const value = await read();
    if (holds(value)) return value;
    if (Date.now() > deadlineMs) {
      error.message = `Gave up waiting for ${holds}. Last seen: ${inspect(value, { depth: 4 })}`;
      throw error;
    }
    await sleep(pauseMs);
  }
}
