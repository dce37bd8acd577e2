/** Every error of `/v1`, as RFC 9457 problem details. */
import { STATUS_CODES } from 'node:http';
import type { Problem } from '../../lib/core/api/schemas';
import { redact } from '../../lib/core/diagnosis/redact';
import { quote, Refusal } from '../../lib/core/spec/refusal';
import type { Telemetry } from '../../lib/app/ports';
import { describeError, HttpError, RETRY_AFTER } from '../../lib/http/errors';

export const PROBLEM_TYPE = 'application/problem+json';

/** Ours, and those of the services whose calls the SDK gave up retrying. */
const THROTTLE = /Throttl|TooManyRequests|SlowDown|ThroughputExceeded|RequestLimit/;

export function problem(status: number, code: string, detail: string, errors?: Problem['errors']): Response {
  const title = STATUS_CODES[status] ?? 'Error';
  const body: Problem = { type: 'about:blank', title, status, detail: redact(detail), code, errors };
  const headers = { 'content-type': PROBLEM_TYPE, ...(status === 503 && RETRY_AFTER) };
  return new Response(JSON.stringify(body), { status, headers });
}

export function notFound(kind: string, id: string): never {
  throw new HttpError(404, 'NOT_FOUND', `There is no ${kind} ${quote(id)}.`);
}

export function problemFor(error: Error, telemetry: Telemetry, path: string): Response {
  if (error instanceof HttpError) return problem(error.status, error.code, error.message);
  if (error instanceof Refusal) {
    const errors = error.complaints.map(({ field, message }) => ({ field, message: redact(message) }));
    return problem(error.code === 'IDEMPOTENCY_MISMATCH' ? 422 : 400, error.code, error.message, errors);
  }
  telemetry.warn('A request failed', { path, error: describeError(error), stack: error.stack });
  if (THROTTLE.test(error.name))
    return problem(503, 'BUSY', 'AWS is throttling the control plane. Try again shortly.');
  return problem(500, 'INTERNAL', `The control plane failed with ${error.name}. Its log has the details.`);
}
