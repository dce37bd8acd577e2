/** Lists what has lately appeared in our Batch queues. That finds twins, orphans and unrecorded submissions. */
import pMap from 'p-map';
import { INTENT_SETTLES_MS } from '../../lib/core/decision/due';
import { isOurs } from '../../lib/core/submission';
import { adoptListed } from '../control/adopt';
import { pacedBatch } from '../control/paced-batch';
import type { Plane } from '../control/ports';
import { loadSubmissions } from '../control/submission-store';
import type { Census } from '../control/sweep-store';

/** Each listing overlaps the one before by this much, since ListJobs can show a job late. */
export const LISTING_LAG_MS = 90_000;
/** However often sweeps come. */
const MIN_INTERVAL_MS = 30_000;
const IDLE_INTERVAL_MS = 3_600_000;

/** Nothing of ours can appear in a queue unless its lane has booked a permit, so an idle plane seldom lists. */
export function needsCensus(last: Census, lastBookedAtMs: number, nowMs: number): boolean {
  if (last.partial) return true;
  const allShownAtMs = lastBookedAtMs + INTENT_SETTLES_MS + LISTING_LAG_MS;
  return nowMs - last.doneAtMs >= (last.doneAtMs < allShownAtMs ? MIN_INTERVAL_MS : IDLE_INTERVAL_MS);
}

/** Returns how far the queue has been listed. On a failure the caller keeps the old mark, so nothing is skipped. */
export async function takeCensus(
  plane: Plane,
  queue: string,
  last: Census | undefined,
  deadlineMs: number,
): Promise<Census> {
  const { clock, config } = plane;
  const doneAtMs = last?.doneAtMs ?? 0;

  const batch = pacedBatch(plane, deadlineMs + 5000);
  const filter = { createdAfterMs: Math.max(0, Math.floor(doneAtMs - LISTING_LAG_MS)) };
  const beganAtMs = last?.partial?.beganAtMs ?? clock.now();
  let cursor = last?.partial?.cursor;
  do {
    const page = await batch.list(queue, filter, cursor);
    const ours = page.jobs.filter((listed) => isOurs(config, listed.jobName));
    const known = await loadSubmissions(
      plane,
      ours.map((listed) => listed.jobId),
    );
    const unknown = ours.filter((listed) => !known.has(listed.jobId));
    await pMap(unknown, (listed) => adoptListed(plane, listed), { concurrency: 4, stopOnError: false });
    cursor = page.cursor;
  } while (cursor && clock.now() < deadlineMs);
  return cursor ? { doneAtMs, partial: { beganAtMs, cursor } } : { doneAtMs: beganAtMs };
}
