/** Filters as people type them. */
import { z } from 'zod';
import { hideUrlSecrets } from '../diagnosis/redact';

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

/** Fewer characters would turn up in ids by chance. */
const MIN_ID_PART = 5;

/**
 * One spelling for all of a text's capitals, spaces and invisible marks. The way through upper case makes "ß" and
 * "ss" alike, and Turkish "İ" and "i" once the dot is dropped. In lower case, a sigma depends on what follows it.
 */
export const folded = (text: string): string =>
  text
    .normalize('NFKD')
    .toLowerCase()
    .toUpperCase()
    .replace(/(?<=I)\u0307|\p{Cf}/gu, '')
    .toLowerCase()
    .replaceAll('ς', 'σ')
    .normalize('NFC')
    .replace(/\s+/g, ' ')
    .trim();

/** An id is often copied with what stands around it: `job:` from a spec, quotes, or a sentence's full stop. */
export const asId = (text: string): string => folded(text).replace(/^["'`(]?(job:)?|["'`).,:]{1,3}$/g, '');

/** Whether a search for this text finds a job or a group. What replies hide of a name must not be guessed letter by letter. */
export function searchFor(text: string): (id: string, name?: string) => boolean {
  const [part, ofId] = [folded(text), asId(text)];
  return (id, name = '') =>
    folded(hideUrlSecrets(name)).includes(part) || (ofId.length >= MIN_ID_PART && id.includes(ofId));
}
