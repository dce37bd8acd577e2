import { Duration } from 'aws-cdk-lib';
import { Metric, type MetricOptions } from 'aws-cdk-lib/aws-cloudwatch';
import { METRIC_DIMENSION, METRIC_NAMESPACE, type MetricName } from '../core/deployment/monitoring';

/** One of the counts that the functions emit. It has no data point where nothing happened. */
export const planeMetric = (prefix: string, metricName: MetricName, options: MetricOptions = {}): Metric =>
  new Metric({
    namespace: METRIC_NAMESPACE,
    metricName,
    statistic: 'Sum',
    period: Duration.minutes(5),
    ...options,
    dimensionsMap: { ...options.dimensionsMap, [METRIC_DIMENSION]: prefix },
  });
