/** Remembers which files a build step read, so that it is skipped until one of them changes. */
import { existsSync, mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('..', import.meta.url));

/** @param {string} output */
const stampOf = (output) => path.join(ROOT, '.cache/build', `${output.replaceAll('/', '-')}.stamp`);

/** @param {string} file */
const changedAtMs = (file) => statSync(path.join(ROOT, file), { throwIfNoEntry: false })?.ctimeMs ?? Infinity;

/**
 * Readers see the old file or the new one, never a part, even if the build is cut short.
 * @param {string} file
 * @param {string | Uint8Array} contents
 * @param {number} [mode]
 */
export function replaceFile(file, contents, mode = 0o644) {
  // The draft lies outside dist/, where the CDK would take it for part of an asset.
  const draft = path.join(ROOT, '.cache/build', `${process.pid}.draft`);
  for (const target of [draft, file]) mkdirSync(path.dirname(target), { recursive: true });
  writeFileSync(draft, contents, { mode });
  renameSync(draft, file);
}

/**
 * @param {string} output A path from the project's root, as are the inputs.
 * @param {() => Promise<string[]>} make Writes the output, and returns its inputs.
 */
export async function unlessFresh(output, make) {
  const stamp = stampOf(output);
  if (existsSync(stamp) && existsSync(path.join(ROOT, output))) {
    const [builtAtMs, ...inputs] = readFileSync(stamp, 'utf8').split('\n');
    if (inputs.every((input) => changedAtMs(input) < Number(builtAtMs))) return;
  }
  // Taken before the step reads anything, so that an edit made meanwhile counts as newer.
  const startedAtMs = Date.now();
  replaceFile(stamp, [startedAtMs, ...(await make())].join('\n'));
}
