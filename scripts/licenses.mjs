import { readFileSync, readdirSync } from 'node:fs';
import path from 'node:path';
import { ROOT } from './fresh.mjs';

/**
 * A package that ships no such file still names its licence.
 * @param {string} folder
 */
function noticesIn(folder) {
  const read = (/** @type {string} */ name) => readFileSync(path.join(folder, name), 'utf8').trim();
  const files = readdirSync(folder).filter((name) => /^(licen[cs]e|notice)/i.test(name));
  if (files.length > 0) return files.map(read);
  const { license, author } = JSON.parse(read('package.json'));
  return [`Licence: ${license}${author ? `. Author: ${author.name ?? author}` : ''}`];
}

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
    for (const text of noticesIn(path.join(ROOT, folder)))
      users.set(text, [...(users.get(text) ?? []), folder.replace(/.*node_modules\//, '')]);
  }
  return [...users].map(([text, names]) => `== ${names.join(', ')}\n\n${text}\n`).join('\n');
}
