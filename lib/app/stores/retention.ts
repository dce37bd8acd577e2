import type { Ports } from '../ports';

export const DAY_MS = 24 * 3600 * 1000;

/** When a record that was last needed at `fromMs` may be deleted. */
export const expiryMs = (ports: Ports, fromMs = ports.clock.now()): number =>
  fromMs + ports.config.recordRetentionDays * DAY_MS;

/** For a row that is written early, and must outlive a record whose job may end long after. */
export const longExpiryMs = (ports: Ports): number => expiryMs(ports) + 365 * DAY_MS;
