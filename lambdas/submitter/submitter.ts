/** Turns the job machine's messages into Batch jobs. A message stays in its queue until its job has left `queued`, or waits for others. */
import pMap from 'p-map';
import { z } from 'zod';
import { type Lane, LANES } from '../../lib/core/deployment/config';
import { INTENT_SETTLES_MS } from '../../lib/core/decision/due';
import type { Group } from '../../lib/core/records/group';
import { currentAttempt, type Job } from '../../lib/core/records/job';
import { bundle } from '../../lib/core/batch/submission';
import { LANE_QUEUE } from '../../lib/core/deployment/functions';
import { advance } from '../../lib/app/jobs/advance';
import { groupBy } from '../../lib/core/group-by';
import { PARALLEL } from '../../lib/app/collections';
import { loadGroups } from '../../lib/app/stores/group-store';
import { settleIntents } from '../../lib/app/batch/intents';
import { loadJobs } from '../../lib/app/stores/job-store';
import { pacedBatch } from '../../lib/app/batch/paced-batch';
import type { Message, Ports } from '../../lib/app/ports';
import { type Bundle, submit } from './submit';

export const ticketSchema = z.object({
  jobId: z.string(),
  lane: z.enum(LANES),
  token: z.string(),
  enteredAt: z.string(),
});
export type Ticket = z.infer<typeof ticketSchema>;

/** The group lane works a little longer than its batching window, so that the next batch is there in time. */
const WORK_MS: Record<Lane, number> = { lone: 5000, group: (LANE_QUEUE.group.windowSeconds + 2) * 1000 };
const MAX_POSTPONE_SECONDS = 20;
/** A message that has waited this often goes back to the machine, which sends a new one. */
const MAX_WAITS = LANE_QUEUE.maxReceives / 2;
/** Step Functions' clock and ours may differ by this much. */
const SKEW_MS = 2000;

/** Returns the messages that must stay in the queue. */
export async function submitQueued(
  ports: Ports,
  messages: readonly Message<Ticket>[],
): Promise<Message<Ticket>[]> {
  const lane = messages[0]?.body.lane ?? 'lone';
  const startMs = ports.clock.now();
  const deadlineMs = startMs + WORK_MS[lane];
  const tickets = newestTickets(messages);
  const loaded = await loadJobs(ports, [...tickets.keys()]);
  const jobs = await settleIntents(
    ports,
    [...tickets.keys()].flatMap((id) => loaded.get(id) ?? []),
    deadlineMs,
  );

  const latest = new Map(jobs.map((job) => [job.id, job]));
  const done = new Set<string>();
  const callbackOf = (job: Job): Ticket | undefined => tickets.get(job.id);
  const awaited = new Set(jobs.filter((job) => job.awaiting).map((job) => job.id));
  // The token of a job that waits is kept in its record. The answer that lets it go brings a new message.
  const isParked = ({ id, awaiting, callback }: Job): boolean =>
    awaited.has(id) && (!!awaiting || !!callback?.answer || callback?.token !== tickets.get(id)?.token);
  const onStored = (stored: Iterable<Job>): void => {
    for (const job of stored) {
      latest.set(job.id, job);
      if (job.status !== 'queued' || isParked(job)) done.add(job.id);
    }
  };

  const groups = await loadGroups(
    ports,
    jobs.map((job) => job.group?.id),
  );
  const groupOf = (job?: Job): Group | undefined => groups.get(job?.group?.id ?? '');
  const wanted = (job: Job): boolean =>
    job.status === 'queued' && !job.awaiting && groupOf(job)?.canceledAtMs === undefined;
  const ready = jobs.filter((job) => wanted(job) && readyAtMs(job) <= startMs);
  const bundles = bundle(ready).map((same): Bundle => ({
    jobs: same,
    group: groupOf(same[0]),
    callbackOf,
    onStored,
  }));
  const [undone, others] = await Promise.all([
    pacedBatch(ports, deadlineMs).each(lane, bundles, (one) => submit(ports, one)),
    advance(
      ports,
      jobs.filter((job) => !wanted(job)),
      (job) => ({ callback: callbackOf(job) }),
    ),
  ]);
  onStored(others.jobs.values());

  // What is left comes back spread over about the time that it will take to submit.
  const perSecond = Math.max(1, bundles.length - undone.length) / (WORK_MS[lane] / 1000);
  const spreadSeconds = Math.min(MAX_POSTPONE_SECONDS, undone.length / perSecond);
  const waitSeconds = (job: Job): number =>
    Math.max(
      1,
      Math.ceil((readyAtMs(job) - ports.clock.now()) / 1000),
      Math.ceil(ports.clock.random() * spreadSeconds),
    );
  const waiting = messages.filter(({ body }) => !done.has(body.jobId));
  return putBack(ports, lane, waiting, (id) => {
    const job = latest.get(id);
    return job && waitSeconds(job);
  });
}

/** Each job's newest token, with the jobs that have waited longest first. */
function newestTickets(messages: readonly Message<Ticket>[]): Map<string, Ticket> {
  const tickets = messages
    .map(({ body }) => body)
    .sort((a, b) => (a.enteredAt < b.enteredAt ? -1 : Number(a.enteredAt > b.enteredAt)));
  return new Map(tickets.map((ticket) => [ticket.jobId, ticket]));
}

function readyAtMs(job: Job): number {
  const { intent, queuedAtMs } = currentAttempt(job);
  return intent ? intent.atMs + INTENT_SETTLES_MS : queuedAtMs - SKEW_MS;
}

/**
 * Waiting goes by the visibility timeout, since sending a message again would trip Lambda's loop detection.
 * `waitSeconds` is undefined for a job that has no record.
 */
async function putBack(
  ports: Ports,
  lane: Lane,
  messages: readonly Message<Ticket>[],
  waitSeconds: (jobId: string) => number | undefined,
): Promise<Message<Ticket>[]> {
  const waits = messages.map((message) => ({ message, seconds: waitSeconds(message.body.jobId) }));
  const byWay = groupBy(waits, ({ message, seconds }) =>
    seconds === undefined || message.receives >= MAX_WAITS ? 'answer' : 'postpone',
  );
  const postponed = byWay.get('postpone') ?? [];
  const staying = postponed.map(({ message }) => message);
  const handBack = ({ message, seconds }: (typeof waits)[number]): Promise<void> =>
    ports.workflows
      .answer(message.body.token, { done: seconds === undefined, waitSeconds: seconds ?? 0 })
      .catch(() => void staying.push(message));
  await pMap(byWay.get('answer') ?? [], handBack, PARALLEL);
  await ports.queues
    .postpone(
      lane,
      postponed.map(({ message, seconds }) => ({ receipt: message.receipt, seconds: seconds ?? 0 })),
    )
    .catch((error: unknown) =>
      ports.telemetry.warn('Could not postpone messages; they come back later', { error }),
    );
  return staying;
}
