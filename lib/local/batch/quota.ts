import { BatchError } from './requests';

export interface QuotaOptions {
  readonly now: () => number;
  readonly callsPerSecond: number;
  readonly burst: number;
  /** Whether all actions draw on one bucket. AWS does not say which it does. */
  readonly shared: boolean;
}

/** Batch's rate limit, as token buckets. */
export class Quota {
  private readonly buckets = new Map<string, { tokens: number; atMs: number }>();
  private callsPerSecond: number;

  constructor(private readonly options: QuotaOptions) {
    this.callsPerSecond = options.callsPerSecond;
  }

  /** Counts one call, or throws Batch's 429. */
  take(action: string): void {
    const bucket = this.refilled(this.options.shared ? '*' : action);
    // Sums of fractions fall a hair short, which would throttle a caller that keeps exactly to the rate.
    if (bucket.tokens < 1 - 1e-9) throw new BatchError('TooManyRequestsException', 'Too Many Requests');
    bucket.tokens -= 1;
  }

  setRate(callsPerSecond: number): void {
    for (const name of this.buckets.keys()) this.refilled(name);
    this.callsPerSecond = callsPerSecond;
  }

  private refilled(name: string): { tokens: number } {
    const { burst, now } = this.options;
    const atMs = now();
    const last = this.buckets.get(name) ?? { tokens: burst, atMs };
    const earned = ((atMs - last.atMs) / 1000) * this.callsPerSecond;
    const bucket = { tokens: Math.min(burst, last.tokens + earned), atMs };
    this.buckets.set(name, bucket);
    return bucket;
  }
}
