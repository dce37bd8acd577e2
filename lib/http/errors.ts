import type { ContentfulStatusCode } from 'hono/utils/http-status';

/** An expected answer other than success. Each API puts it in its own shape. */
export class HttpError extends Error {
  override readonly name = 'HttpError';

  constructor(
    readonly status: ContentfulStatusCode,
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

export const RETRY_AFTER = { 'retry-after': '1' };

export const describeError = (error: unknown): string =>
  error instanceof Error ? `${error.name}: ${error.message}` : String(error);
