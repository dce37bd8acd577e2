/** Lists what has lately appeared in our Batch queues. That finds duplicates, orphans and unrecorded submissions. */
import pMap from 'p-map';
import { INTENT_SETTLES_MS } from '../../lib/core/decision/due';
import { isOurs } from '../../lib/core/batch/submission';
import { adoptListed } from '../../lib/app/batch/adopt';
import { pacedBatch } from '../../lib/app/batch/paced-batch';
import type { Ports } from '../../lib/app/ports';
import { loadSubmissions } from '../../lib/app/stores/submission-store';
import type { QueueScan } from '../../lib/app/stores/sweep-store';

/** Each listing overlaps the one before by this much, since ListJobs can show a job late. */
export const LISTING_LAG_MS = 90_000;
/** However often sweeps come. */
const MIN_INTERVAL_MS = 30_000;
const IDLE_INTERVAL_MS = 3_600_000;

/** Nothing of ours can appear in a queue unless its lane has booked a permit, so an idle plane seldom lists. */
export function needsScan(last: QueueScan, lastBookedAtMs: number, nowMs: number): boolean {
  if (last.partial) return true;
  const allShownAtMs = lastBookedAtMs + INTENT_SETTLES_MS + LISTING_LAG_MS;
  return nowMs - last.doneAtMs >= (last.doneAtMs < allShownAtMs ? MIN_INTERVAL_MS : IDLE_INTERVAL_MS);
}

/** Returns how far the queue has been listed. On a failure the caller keeps the old mark, so nothing is skipped. */
export async function scanQueue(
  ports: Ports,
  queue: string,
  last: QueueScan | undefined,
  deadlineMs: number,
): Promise<QueueScan> {
  const { clock, config } = ports;
  const doneAtMs = last?.doneAtMs ?? 0;

  const batch = pacedBatch(ports, deadlineMs + 5000);
  const filter = { createdAfterMs: Math.max(0, Math.floor(doneAtMs - LISTING_LAG_MS)) };
  const beganAtMs = last?.partial?.beganAtMs ?? clock.now();
  let cursor = last?.partial?.cursor;
  do {
    const page = await batch.list(queue, filter, cursor);
    const ours = page.jobs.filter((listed) => isOurs(config, listed.jobName));
    const known = await loadSubmissions(
      ports,
      ours.map((listed) => listed.jobId),
    );
    const unknown = ours.filter((listed) => !known.has(listed.jobId));
    await pMap(unknown, (listed) => adoptListed(ports, listed), { concurrency: 4, stopOnError: false });
    cursor = page.cursor;
  } while (cursor && clock.now() < deadlineMs);
  return cursor ? { doneAtMs, partial: { beganAtMs, cursor } } : { doneAtMs: beganAtMs };
}
