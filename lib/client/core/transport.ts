/** Requests to `/v1`: repeated where that is safe, and with their replies checked. */
import { z } from 'zod';
import { problemSchema } from '../../core/api/schemas';
import { CatherdError } from './error';
import { errorCodeOf, isTransient, reasonOf, retrying, TryAgain } from './retry';
import type { ClientOptions } from './types';

type Method = 'GET' | 'POST' | 'DELETE';
export type Query = Record<string, string | number | boolean | string[] | undefined>;

interface RequestOptions {
  readonly query?: Query;
  readonly body?: unknown;
  readonly idempotencyKey?: string;
  /** For a POST without a key that does no harm when it arrives twice. */
  readonly repeatable?: boolean;
}

export interface HttpRequest {
  readonly method: string;
  readonly url: URL;
  readonly headers: Record<string, string>;
  readonly body?: string;
}

interface Answer {
  readonly status: number;
  readonly body: string;
  readonly retryAfter?: string | null;
}

/** Sends one request, by whatever means the platform has. */
export type Exchange = (request: HttpRequest) => Promise<Answer>;

/** The path of a job or a group. Whatever the id holds, it stays one segment. */
export const pathOf = (kind: 'jobs' | 'groups', id: string, action = ''): string =>
  `/v1/${kind}/${encodeURIComponent(id)}${action && `/${action}`}`;

/** API Gateway never refuses a connection, and a local plane that does has ended: waiting would not help. */
export const isGone = (cause: unknown): boolean => errorCodeOf(cause) === 'ECONNREFUSED';

export function parseBase(url: string): URL {
  const base = URL.canParse(url) ? new URL(url) : undefined;
  if (base?.protocol === 'http:' || base?.protocol === 'https:') return base;
  throw new CatherdError('BAD_OPTIONS', `${JSON.stringify(url)} is not an http or https URL.`);
}

function jsonOf(body: string): unknown {
  try {
    return body === '' ? undefined : JSON.parse(body);
  } catch {
    return body;
  }
}

function failureOf({ status, body }: Answer, origin: string): CatherdError {
  const { data: problem } = problemSchema.safeParse(jsonOf(body));
  if (problem) return new CatherdError(problem.code, problem.detail, { status, errors: problem.errors });

  // Anything else comes from API Gateway itself, or from a server that is no plane.
  const { data: gateway } = z.object({ message: z.string() }).safeParse(jsonOf(body));
  const said = `${origin} answered ${status}${gateway ? ` (${gateway.message.slice(0, 300)})` : ''}`;
  if (status === 401 || status === 403)
    return new CatherdError(
      'FORBIDDEN',
      `${said}. Credentials must be current, and have grantSubmit or grantRead.`,
      { status },
    );
  if (isTransient(status)) return new CatherdError('UNREACHABLE', `${said}.`, { status });
  return new CatherdError('BAD_REPLY', `${said}. Is that a catherd plane?`, { status });
}

export class Transport {
  private readonly base: URL;

  constructor(
    readonly options: ClientOptions,
    private readonly send: Exchange,
  ) {
    this.base = parseBase(options.url);
  }

  request<T>(schema: z.ZodType<T>, method: Method, path: string, options: RequestOptions = {}): Promise<T> {
    const { idempotencyKey, repeatable = method !== 'POST' || idempotencyKey !== undefined } = options;
    const body = options.body === undefined ? undefined : JSON.stringify(options.body);
    const headers = {
      accept: 'application/json',
      ...(body !== undefined && { 'content-type': 'application/json' }),
      ...(idempotencyKey !== undefined && { 'idempotency-key': idempotencyKey }),
    };
    const request = { method, url: this.urlOf(path, options.query), headers, body };

    return retrying(this.options, async () => {
      const answer = await this.exchange(request, repeatable);
      if (answer.status < 300) return this.parse(schema, answer);
      const failure = failureOf(answer, this.base.origin);
      // A throttled request was turned away before it did anything.
      const again = answer.status === 429 || (repeatable && isTransient(answer.status));
      throw again ? new TryAgain(failure, Number(answer.retryAfter) * 1000 || 0) : failure;
    });
  }

  /** A short or empty page is not the last one: only the lack of a cursor says so. */
  async *pages<T extends { cursor?: string }>(
    schema: z.ZodType<T>,
    path: string,
    query: Query = {},
  ): AsyncGenerator<T> {
    let cursor: string | undefined;
    do {
      const page: T = await this.request(schema, 'GET', path, { query: { ...query, cursor } });
      yield page;
      cursor = page.cursor;
    } while (cursor !== undefined);
  }

  private urlOf(path: string, query: Query = {}): URL {
    const url = new URL(this.base.origin + this.base.pathname.replace(/\/+$/, '') + path);
    url.search = Object.entries(query)
      .flatMap(([name, value]) => [value ?? []].flat().map((one) => `${name}=${encodeURIComponent(one)}`))
      .join('&');
    return url;
  }

  private async exchange(request: HttpRequest, repeatable: boolean): Promise<Answer> {
    try {
      return await this.send(request);
    } catch (cause) {
      if (cause instanceof CatherdError) throw cause;
      const message = `Cannot reach ${this.base.origin}: ${reasonOf(cause)}.`;
      const failure = new CatherdError('UNREACHABLE', message, { cause });
      throw repeatable && !isGone(cause) ? new TryAgain(failure) : failure;
    }
  }

  private parse<T>(schema: z.ZodType<T>, { status, body }: Answer): T {
    const { success, data, error } = schema.safeParse(jsonOf(body));
    if (success) return data;
    const where = z.core.toDotPath(error.issues[0]?.path ?? []);
    throw new CatherdError(
      'BAD_REPLY',
      `Cannot read the answer of ${this.base.origin}${where && ` at ${where}`}. ` +
        'Is that a catherd plane of this version?',
      { status, cause: error },
    );
  }
}
