import { readFileSync, readdirSync } from 'node:fs';
import path from 'node:path';
import { ROOT } from './fresh.mjs';

/**
 * The notices that must travel with the packages in a bundle. Each text stands once, under all who use it.
 * @param {string[]} inputs
 */
export function licensesOf(inputs) {
  const folders = new Set(
    inputs.flatMap((input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? []),
  );
  /** @type {Map<string, string[]>} */
  const users = new Map();
  for (const folder of [...folders].sort()) {
    for (const file of readdirSync(path.join(ROOT, folder)).filter((name) =>
      /^(licen[cs]e|notice)/i.test(name),
    )) {
      const text = readFileSync(path.join(ROOT, folder, file), 'utf8').trim();
      users.set(text, [...(users.get(text) ?? []), folder.replace(/.*node_modules\//, '')]);
    }
  }
  return [...users].map(([text, names]) => `== ${names.join(', ')}\n\n${text}\n`).join('\n');
}
