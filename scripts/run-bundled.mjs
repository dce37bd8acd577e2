// Runs a TypeScript program as one bundle. The simulation makes closures by the million, and tsx's naming of
// each one would double its time.
import { buildSync } from 'esbuild';
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';

const [entry = '', ...args] = process.argv.slice(2);
const folder = mkdtempSync(path.join(tmpdir(), 'catherd-'));
try {
  const outfile = path.join(folder, 'main.js');
  buildSync({ entryPoints: [entry], outfile, bundle: true, platform: 'node' });
  process.exitCode =
    spawnSync(process.execPath, ['--max-semi-space-size=64', outfile, ...args], { stdio: 'inherit' })
      .status ?? 1;
} finally {
  rmSync(folder, { recursive: true });
}
