/** `JSON.parse` keeps the last of two equal keys, and rounds long integers. In a spec both would be silent changes. */
import { quote, refuse } from './refusal';

/** Whether this is an integer that would have other digits once it is read as a number and written again. */
export const losesDigits = (numeral: string): boolean =>
  /^[-+]?\d{16,}$/.test(numeral) && String(Number(numeral)) !== String(BigInt(numeral.slice(0, 400)));

export const inexact = (numeral: string): string =>
  `the number ${numeral.slice(0, 40)} cannot be kept exactly`;
export const repeated = (key: string): string => `the key ${quote(key)} stands twice`;

/** The index just after the string that starts at `start`. A pattern for it would overflow on a huge one. */
function endOfString(text: string, start: number): number {
  let at = start + 1;
  while (text[at] !== '"') at += text[at] === '\\' ? 2 : 1;
  return at + 1;
}

/** For a text that is valid JSON. Throws a `Refusal` where parsing it has changed it. */
export function assertExact(json: string): void {
  const tokens = /["{}:]|-?\d[\d.eE+-]*/g;
  const objects: Set<string>[] = [];
  let lastString = '';
  for (let match = tokens.exec(json); match; match = tokens.exec(json)) {
    const [token] = match;
    if (token === '"')
      lastString = json.slice(match.index, (tokens.lastIndex = endOfString(json, match.index)));
    else if (token === '{') objects.push(new Set());
    else if (token === '}') objects.pop();
    else if (token === ':') {
      const key = lastString.includes('\\') ? String(JSON.parse(lastString)) : lastString.slice(1, -1);
      if (objects.at(-1)?.has(key)) refuse('', repeated(key));
      objects.at(-1)?.add(key);
    } else if (losesDigits(token) || !Number.isFinite(Number(token))) refuse('', inexact(token));
  }
}
