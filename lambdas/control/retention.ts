import type { Plane } from './ports';

export const DAY_MS = 24 * 3600 * 1000;

/** When a record that was last needed at `fromMs` may be deleted. */
export const expiryMs = (plane: Plane, fromMs = plane.clock.now()): number =>
  fromMs + plane.config.recordRetentionDays * DAY_MS;
