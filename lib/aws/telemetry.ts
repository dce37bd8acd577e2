import { Logger } from '@aws-lambda-powertools/logger';
import { Metrics } from '@aws-lambda-powertools/metrics';
import { METRIC_NAMESPACE, type MetricName } from '../core/deployment/monitoring';
import type { Telemetry } from '../app/ports';

/** Powertools' logs and metrics. Counts are added up and written once for each invocation. */
export class PowertoolsTelemetry implements Telemetry {
  readonly logger: Logger;
  private readonly metrics: Metrics;
  private readonly counts = new Map<string, { metric: MetricName; code?: string; amount: number }>();

  constructor(serviceName: string) {
    this.logger = new Logger({ serviceName });
    this.metrics = new Metrics({ namespace: METRIC_NAMESPACE, serviceName });
  }

  count(metric: MetricName, amount: number, code?: string): void {
    const key = `${metric}/${code}`;
    this.counts.set(key, { metric, code, amount: amount + (this.counts.get(key)?.amount ?? 0) });
  }

  info(message: string, fields: Record<string, unknown>): void {
    this.logger.info(message, fields);
  }

  warn(message: string, fields: Record<string, unknown>): void {
    this.logger.warn(message, fields);
  }

  flush(): void {
    for (const { metric, code, amount } of this.counts.values()) {
      const single = this.metrics.singleMetric();
      if (code) single.addDimension('code', code);
      single.addMetric(metric, 'Count', amount);
    }
    this.counts.clear();
  }
}
