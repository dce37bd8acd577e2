/** Errors in openEO's shape, with its standard codes where it has one. */
import type { Context } from 'hono';
import { redact } from '../../lib/core/diagnosis/redact';
import { Refusal } from '../../lib/core/spec/refusal';
import type { Telemetry } from '../../lib/app/ports';
import { describeError, HttpError, RETRY_AFTER } from '../../lib/http/errors';

export function reject(code: string, message: string): never {
  throw new HttpError(400, code, message);
}

/** Our codes are BAD_DATA and the like; openEO's read BadData. */
export const openEoCode = (code: string): string =>
  /^[A-Z_]+$/.test(code)
    ? code.toLowerCase().replace(/(?:^|_)([a-z])/g, (_, letter: string) => letter.toUpperCase())
    : code;

/** Undefined for an error that is no fault of the caller's. */
export function expectedError(error: unknown): { code: string; message: string } | undefined {
  if (!(error instanceof HttpError || error instanceof Refusal)) return undefined;
  return { code: openEoCode(error.code), message: redact(error.message) };
}

export function respondTo(error: Error, context: Context, telemetry: Telemetry): Response {
  const expected = expectedError(error);
  const status = error instanceof HttpError ? error.status : 400;
  // The results of a failed job are the log entry that says why.
  if (expected)
    return context.json(status === 424 ? { id: 'error', level: 'error', ...expected } : expected, status);
  telemetry.warn('A request failed', {
    path: context.req.path,
    error: describeError(error),
    stack: error.stack,
  });
  // One 500 makes the Python client give up on a job that is doing fine. It sits out a 503.
  return context.json(
    { code: 'InfrastructureBusy', message: 'The service failed. Try again shortly.' },
    503,
    RETRY_AFTER,
  );
}
