import { setTimeout as sleep } from 'node:timers/promises';
import { InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { localClientConfig } from './aws';

/** A longer one would fire at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export interface SweepOptions {
  readonly awsEndpoint: string;
  readonly reaperFunction: string;
  readonly sweepSeconds: number;
  readonly signal: AbortSignal;
  readonly onError: (error: unknown) => void;
}

/** The stack's own schedule fires once a minute, which is a long wait at a terminal. */
export async function sweepUntilAborted(options: SweepOptions): Promise<void> {
  const { signal, onError } = options;
  const lambda = new LambdaClient({ ...localClientConfig(options.awsEndpoint), maxAttempts: 1 });
  const sweep = new InvokeCommand({ FunctionName: options.reaperFunction, Payload: '{}' });
  const intervalMs = Math.min(options.sweepSeconds * 1000, LONGEST_TIMER_MS);
  let nextAtMs = performance.now();
  while (!signal.aborted) {
    try {
      nextAtMs = Math.max(nextAtMs + intervalMs, performance.now());
      await sleep(nextAtMs - performance.now(), undefined, { signal });
      const { FunctionError, Payload } = await lambda.send(sweep, { abortSignal: signal });
      if (FunctionError) onError(`a sweep failed: ${Payload?.transformToString()}`);
    } catch (error) {
      if (!signal.aborted) onError(error);
    }
  }
  lambda.destroy();
}
