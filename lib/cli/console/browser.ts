import { spawn } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { resolve } from 'node:path';

const OPENERS: Partial<Record<NodeJS.Platform, string>> = { darwin: 'open', win32: 'explorer.exe' };

/**
 * Other users can read a command line, and would be quicker than the browser to use any URL there. So the browser
 * is given a file which leads on to `url`, in a folder that only this user can read.
 */
export function openBrowser(url: string, folder: string): void {
  const page = resolve(folder, 'console.html');
  writeFileSync(page, `<!doctype html><meta http-equiv="refresh" content="0; url=${url}">\n`, {
    mode: 0o600,
  });
  // Where there is no browser to open, the printed URL will do.
  spawn(OPENERS[process.platform] ?? 'xdg-open', [page], { stdio: 'ignore', detached: true })
    .on('error', () => undefined)
    .unref();
}
