/** Cursors are opaque to callers, and compressed: one for 100 log streams must fit a URL. */
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import type { z } from 'zod';
import { HttpError } from './errors';

const MAX_CURSOR_BYTES = 64 * 1024;

export const badCursor = (): HttpError =>
  new HttpError(
    400,
    'BAD_CURSOR',
    'The cursor is not from this list, or has expired. Start again without it.',
  );

export const encodeCursor = (state: unknown): string =>
  deflateRawSync(JSON.stringify(state)).toString('base64url');

export function decodeCursor<T>(schema: z.ZodType<T>, cursor: string): T {
  try {
    const json = inflateRawSync(Buffer.from(cursor, 'base64url'), { maxOutputLength: MAX_CURSOR_BYTES });
    return schema.parse(JSON.parse(json.toString()));
  } catch {
    throw badCursor();
  }
}
