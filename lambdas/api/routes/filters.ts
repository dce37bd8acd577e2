/** What the lists of jobs and of groups both take. */
import { z } from 'zod';
import type { Query } from '../../../lib/app/stores/search';
import { parseTag } from '../../../lib/core/api/filter-text';
import { MAX_PAGE_JOBS } from '../../../lib/core/api/schemas';
import { Refusal } from '../../../lib/core/spec/refusal';
import { badCursor } from '../../../lib/http/cursor';

export const flag = z.enum(['true', 'false']).optional();

const MAX_SEARCH_CHARACTERS = 1000;

export const filters = z.object({
  search: z
    .string()
    .max(MAX_SEARCH_CHARACTERS)
    .optional()
    .describe('Part of a name in any case, or an id, among standalone jobs and groups.'),
  name: z.string().min(1).optional().describe('Exactly this name.'),
  since: z
    .union(
      [z.iso.datetime({ offset: true }), z.iso.date()],
      'must be a date or a time, as in 2026-05-01T12:00:00Z',
    )
    .optional()
    .describe('Only what was submitted then or later.'),
  tag: z
    .array(z.string().refine(parseTag, 'must be KEY=VALUE'))
    .optional()
    .describe('KEY=VALUE. It may be repeated, and then all must match.'),
  limit: z.coerce.number().int().min(1).max(MAX_PAGE_JOBS).default(MAX_PAGE_JOBS),
  cursor: z.string().optional(),
});

export const queryOf = ({ search, name, since, tag, limit, cursor }: z.infer<typeof filters>): Query => ({
  search: search?.trim() || undefined,
  name,
  sinceMs: since === undefined ? undefined : Date.parse(since),
  tags: tag?.map(parseTag).filter((pair) => pair !== undefined),
  limit,
  cursor,
});

/** A list refuses nothing but its cursor. */
export function rethrowBadCursor(error: unknown): never {
  throw error instanceof Refusal ? badCursor() : error;
}
