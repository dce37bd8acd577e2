/** Runs the manual's commands and specs, wherever they need nothing but a local plane and the examples. */
import { symlinkSync } from 'node:fs';
import path from 'node:path';
import { buildSync } from 'esbuild';
import { folderWith, sharedPlane, start } from '../e2e/harness';
import { pages, readPage, ROOT } from './pages';
import { runnableSessions, runnableSpecs } from './runnable';
import { TUTORIAL } from './transcript';

const plane = sharedPlane();

function checkout(files = {}) {
  const cwd = folderWith(files);
  symlinkSync(path.join(ROOT, 'examples'), path.join(cwd, 'examples'));
  return { cwd, env: { CATHERD_URL: plane.address.apiUrl } };
}

// The tutorial has a test of its own.
const distinct = runnableSessions(
  pages.filter(({ name }) => name !== TUTORIAL),
  ROOT,
);
const specs = runnableSpecs(pages, ROOT);

test('there are commands and specs to run', () => {
  expect(distinct.join('\n')).toMatch(/catherd submit[^]*catherd smoke|catherd smoke[^]*catherd submit/);
  expect(specs).not.toEqual([]);
});

test.concurrent.each(distinct)('%j', async (session) => {
  const script = `catherd() { "$NODE" "$CLI" "$@"; }\n${session}`;
  const { cwd, env } = checkout();
  const cli = { NODE: process.execPath, CLI: path.join(ROOT, 'dist/bin/catherd.js') };
  const { code, stdout, stderr } = await start(['sh', '-ec', script], { cwd, env: { ...env, ...cli } })
    .result;
  expect(code === 0 ? 'exit 0' : `exit ${code}\n${stdout}${stderr}`).toBe('exit 0');
});

test.concurrent.each(specs)('%j succeeds', async (spec) => {
  const { stdout } = await plane.cli(
    ['run', 'job.json', '--json'],
    checkout({ 'job.json': JSON.stringify(spec) }),
  );
  const { status, error } = JSON.parse(stdout);
  expect({ status, error }).toEqual({ status: 'succeeded' });
});

test.concurrent("the client's example trains, and saves its model", async () => {
  const options = checkout();
  const [contents] = readPage('docs/cli.md').blocks('ts');
  const outfile = path.join(options.cwd, 'example.mjs');
  buildSync({
    stdin: { contents, loader: 'ts', resolveDir: ROOT },
    alias: { catherd: path.join(ROOT, 'lib/client') },
    external: ['@aws-sdk/*', '@smithy/*'],
    bundle: true,
    platform: 'node',
    format: 'esm',
    outfile,
  });
  expect(await start([process.execPath, outfile], options).result).toMatchObject({
    code: 0,
    stdout: 'out/model.cbm\n',
  });
});
