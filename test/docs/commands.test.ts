/** Runs the manual's commands and specs, wherever they need nothing but a local plane and the examples. */
import { existsSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { buildSync } from 'esbuild';
import { imageOf, locationsOf, specSchema } from '../../lib/core/spec/spec';
import { folderWith, sharedPlane, start } from '../e2e/harness';
import { commandsOf, pages, readPage, ROOT, specsOf } from './pages';

const plane = sharedPlane();
const isExample = (file: string) => file.startsWith('examples/') && existsSync(path.join(ROOT, file));

function checkout(files = {}) {
  const cwd = folderWith(files);
  symlinkSync(path.join(ROOT, 'examples'), path.join(cwd, 'examples'));
  return { cwd, env: { CATHERD_URL: plane.address.apiUrl } };
}

/** Not one that serves for ever, names another plane, needs Java, or has a placeholder or the reader's own file. */
const canRun = (line: string) =>
  /^(\w+=\$\()?catherd /.test(line) &&
  !/catherd local|--url|--stack|--state|console|spark|[A-Z]{2}|[|<>]/.test(line) &&
  (line.match(/\S+\.(yaml|jsonl?)\b/g) ?? []).every(isExample);

/** `--local` is dropped, so that they use the plane that is there. Starting one is tested with the CLI. */
const sessions = pages.flatMap((page) =>
  page
    .blocks('sh', 'bash', 'console')
    .map((block) => commandsOf(block).filter(canRun).join('\n').replaceAll(' --local', ''))
    .filter(Boolean),
);
// A line that stands in a longer session is run there.
const distinct = [...new Set(sessions)].filter(
  (one) => !sessions.some((other) => other.split('\n').includes(one) && other !== one),
);

const specs = pages.flatMap(specsOf).filter((document) => {
  const { data: spec } = specSchema.safeParse(document);
  const locations = spec ? locationsOf(spec) : [];
  const isPlain = spec && imageOf(spec) === 'default' && spec.resources.gpus === 0 && !spec.requires;
  return isPlain && locations.length > 0 && locations.every(({ location }) => isExample(location));
});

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
