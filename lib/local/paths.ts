import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import path from 'node:path';
import { version } from '../../package.json';

export const PACKAGE_ROOT = path.resolve(__dirname, '../..');

/** Holds what local mode sets up. An installed package may be read-only, so it uses the user's cache. */
export const SETUP_ROOT = existsSync(path.join(PACKAGE_ROOT, 'scripts'))
  ? PACKAGE_ROOT
  : path.join(process.env.XDG_CACHE_HOME || path.join(homedir(), '.cache'), 'catherd', version);
