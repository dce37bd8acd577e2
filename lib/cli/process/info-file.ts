/** The file of `--info`, by which a script learns that a server is ready, and where. */
import { randomUUID } from 'node:crypto';
import { mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';

/** For a secret: the file is its owner's alone, and no reader ever sees half of it. */
export async function writePrivately(path: string, text: string): Promise<void> {
  const partial = `${path}.${randomUUID()}.partial`;
  await writeFile(partial, text, { mode: 0o600, flag: 'wx' });
  await rename(partial, path);
}

/** Runs `serve`, which is given the way to write the file. Before and after, there is none. */
export async function withInfoFile(
  path: string | undefined,
  serve: (publish: (document: unknown) => Promise<void>) => Promise<void>,
): Promise<void> {
  if (path === undefined) return serve(() => Promise.resolve());
  await mkdir(dirname(path), { recursive: true });
  // The file of an earlier server would say "ready" too soon.
  await rm(path, { force: true });
  let isOurs = false;
  try {
    await serve(async (document) => {
      await writePrivately(path, `${JSON.stringify(document, null, 2)}\n`);
      isOurs = true;
    });
  } finally {
    if (isOurs) await rm(path, { force: true });
  }
}
