/** The files that ship beside the construct. */
import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';

function folderOf(file: string, remedy: string): string {
  // This module and its bundle both lie two folders deep.
  const path = resolve(__dirname, '../..', file);
  if (!existsSync(path)) throw new Error(`${path} is missing: ${remedy}`);
  return dirname(path);
}

export const bundleFolder = (name: string): string =>
  folderOf(`dist/lambdas/${name}/index.js`, 'run "npm run build" in catherd');

export const dockerContext = (): string => folderOf('trainer/Dockerfile', 'install catherd again');
