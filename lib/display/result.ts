/** The figures that stand for a job or a group in a list. */
import type { Group, Job } from '../client/core/types';
import { DEFAULT_METRICS } from '../core/api/ranking';
import { usdText } from '../core/batch/cost';
import { kindOf } from '../core/spec/spec';
import { metricText, oneLine, plural, score } from './format';

export interface Figure {
  readonly metric: string;
  readonly value: number;
  readonly isCount?: boolean;
  readonly text: string;
}

/** Its main score. Without one, how much it has made, or else the first number that it reports. */
export function figureOf({ spec, metrics = {} }: Job): Figure | undefined {
  const { counts = [], margins } = kindOf(spec).kind.summary ?? {};
  const metric = [...DEFAULT_METRICS, ...counts, ...Object.keys(metrics)].find((name) => name in metrics);
  const value = metrics[metric ?? ''];
  if (metric === undefined || value === undefined) return undefined;
  if (counts.includes(metric))
    return { metric, value, isCount: true, text: plural(value, metric.replace(/s$/, '')) };
  const margin = metrics[margins?.[metric] ?? ''];
  const text = `${oneLine(metric)} ${metricText(metric, value)}`;
  return { metric, value, text: margin === undefined ? text : `${text} ± ${score(margin)}` };
}

export const resultOf = (job: Job): string | undefined => job.error?.code ?? figureOf(job)?.text;

/** Nothing for what has not run. It says so where some jobs, or some prices, are missing from the sum. */
export function costText({ usage, uncounted }: Pick<Group, 'usage' | 'uncounted'>): string | undefined {
  if (!usage?.estimatedCostUsd) return undefined;
  return `${uncounted || usage.unpriced ? '≥ ' : ''}${usdText(usage.estimatedCostUsd)}`;
}
