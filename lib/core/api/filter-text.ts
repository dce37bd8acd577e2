/** Filters as people type them. */
import { z } from 'zod';

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };
const moment = z.union([z.iso.datetime({ offset: true, local: true }), z.iso.date()]);

export const SINCE_FORMS = 'an age such as 30m, 12h or 7d, or a UTC date or time such as 2026-05-01T12:00';

/** An ISO time, or undefined where the text has none of `SINCE_FORMS`. Lists show UTC, so that is what is assumed. */
export function parseSince(text: string, nowMs: number): string | undefined {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?) ?([smhdw])$/.exec(text) ?? [];
  if (amount) return new Date(Math.max(0, nowMs - Number(amount) * (UNIT_MS[unit] ?? 0))).toISOString();
  const given = text.replace(' ', 'T');
  if (!moment.safeParse(given).success) return undefined;
  return new Date(/T[\d:.]+$/.test(given) ? `${given}Z` : given).toISOString();
}

/** Undefined unless the text is KEY=VALUE. */
export function parseTag(text: string): [key: string, value: string] | undefined {
  const at = text.indexOf('=');
  return at > 0 ? [text.slice(0, at), text.slice(at + 1)] : undefined;
}
