import type { HonoRequest } from 'hono';
import { MAX_BODY_BYTES, MAX_BODY_DEPTH } from '../core/api/schemas';
import { assertExact } from '../core/spec/exact-json';
import { nestsDeeperThan } from '../core/spec/spec';
import { HttpError } from './errors';

function decode(bytes: ArrayBuffer): unknown {
  try {
    // The decoder drops a byte order mark, which editors write and JSON.parse refuses.
    const text = new TextDecoder('utf-8', { fatal: true }).decode(bytes);
    const body: unknown = JSON.parse(text);
    assertExact(text);
    return body;
  } catch (error) {
    const cause = bytes.byteLength === 0 ? 'it is empty' : (error as Error).message;
    throw new HttpError(400, 'BAD_JSON', `The body must be JSON in UTF-8: ${cause}`);
  }
}

/** The body as JSON, whatever its Content-Type says. The limits hold before anything recurses into it. */
export async function readBody(request: HonoRequest): Promise<unknown> {
  const bytes = await request.arrayBuffer();
  if (bytes.byteLength > MAX_BODY_BYTES) {
    const message = `A body may have at most ${MAX_BODY_BYTES} bytes; this has ${bytes.byteLength}.`;
    throw new HttpError(413, 'BODY_TOO_LARGE', message);
  }
  const body = decode(bytes);
  if (nestsDeeperThan(body, MAX_BODY_DEPTH)) {
    throw new HttpError(400, 'BODY_TOO_DEEP', `A body may nest at most ${MAX_BODY_DEPTH} levels.`);
  }
  return body;
}
