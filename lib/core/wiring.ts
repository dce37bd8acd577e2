/** The names that the construct and the functions must agree on. */

export const CONFIG_VARIABLE = 'CATHERD_CONFIG';

/** The command of an image that has the runner. */
export const RUNNER_COMMAND = ['python', '-m', 'catherd.runner'];

/** Both indexes project keys only. `due.sort` and `expiresAt` are numbers; the rest are strings. */
export const TABLE = {
  key: 'pk',
  expiresAt: 'expiresAt',
  due: { index: 'due', partition: 'duePartition', sort: 'dueAtMs' },
  list: { index: 'list', partition: 'listPartition', sort: 'listSort' },
} as const;

export const JOB_EVENT = { source: 'catherd', detailType: 'Job State Change' } as const;

/** The Batch states that the tracker needs to hear of. */
export const TRACKED_STATES = ['RUNNING', 'SUCCEEDED', 'FAILED'];

export const METRIC_NAMESPACE = 'catherd';
/** Each metric has this dimension, with the plane's prefix as its value. */
export const METRIC_DIMENSION = 'service';
export const METRICS = [
  'JobsSubmitted',
  'BatchThrottles',
  'DriversReaped',
  'JobsSucceeded',
  'JobsCanceled',
  'JobsFailed',
  /** As JobsFailed, with one more dimension: `code`. */
  'Failures',
  'UnreadableRecords',
] as const;
export type MetricName = (typeof METRICS)[number];

/** How the submitter is fed. The simulation reads these too. */
export const SUBMIT_QUEUE = {
  lone: { batchSize: 10, windowSeconds: 0 },
  group: { batchSize: 1000, windowSeconds: 5 },
  maxReceives: 200,
} as const;

/** How the finalizer and the tracker are fed. */
export const EVENT_QUEUE = { batchSize: 10, windowSeconds: 0, maxReceives: 20 } as const;

/** Instances for each of the four queues: the least that Lambda allows, since a new account may run only ten. */
export const QUEUE_CONCURRENCY = 2;
export const QUEUE_HANDLER_TIMEOUT_SECONDS = 30;
export const QUEUE_VISIBILITY_SECONDS = 6 * QUEUE_HANDLER_TIMEOUT_SECONDS + SUBMIT_QUEUE.group.windowSeconds;
export const REAPER_TIMEOUT_SECONDS = 60;
export const LAUNCHER_TIMEOUT_SECONDS = 120;

/** How long the job machine waits for an answer before it asks again. */
export const CALLBACK_TIMEOUT_SECONDS = 24 * 3600;

/** Lambda's CPU share follows its memory, with one whole vCPU at 1,769 MiB. The simulation charges for it. */
export const MEMORY_MIB = {
  api: 1024,
  submitter: 1769,
  finalizer: 512,
  tracker: 512,
  reaper: 1769,
  launcher: 1769,
} as const;

/** How a call to the table is repeated after a throttle or a conflict. `chance` is in [0, 1). */
export const TABLE_TRIES = 16;
export const tableBackoffMs = (tries: number, chance: number): number =>
  chance * Math.min(600, 25 * 2 ** tries);
