/** Reading the SDK's errors. Some, such as Batch's throttle, have a name but no class. */
import { Throttled } from '../app/ports';

export const nameOf = (error: unknown): string => (error instanceof Error ? error.name : '');

export const httpStatusOf = (error: unknown): number | undefined =>
  (error as { $metadata?: { httpStatusCode?: number } } | undefined)?.$metadata?.httpStatusCode;

const THROTTLES = ['TooManyRequestsException', 'ThrottlingException', 'ExecutionLimitExceeded'];

export function rethrowThrottled(error: unknown): never {
  const throttled = httpStatusOf(error) === 429 || THROTTLES.includes(nameOf(error));
  throw throttled ? new Throttled(String(error), { cause: error }) : error;
}
