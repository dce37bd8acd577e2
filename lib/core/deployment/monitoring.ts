/** The events and metrics that a plane publishes. */

export const JOB_EVENT = { source: 'catherd', detailType: 'Job State Change' } as const;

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
