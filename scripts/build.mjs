/**
 * Builds whatever in dist/ is stale. Bundles of lib/ lie two folders deep, as the files in lib/local do,
 * so `__dirname/../..` is the package's root in source and bundle alike.
 */
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, readdirSync, rmSync } from 'node:fs';
import path from 'node:path';
import { ROOT, replaceFile, unlessFresh } from './fresh.mjs';
import { licensesOf } from './licenses.mjs';

/** Names are kept, so that a stack trace can be read without a source map. */
const STANDALONE = { minifySyntax: true, minifyWhitespace: true, lineLimit: 200 };

/**
 * `catherd` and `catherd/client` must export the same classes.
 * @type {import('esbuild').Plugin}
 */
const ONE_CLIENT = {
  name: 'one-client',
  setup: (build) =>
    build.onResolve({ filter: /^\.\/client$/ }, () => ({ path: './client.js', external: true })),
};

/**
 * `z.locales` has zod's messages in every language, and would be a third of the console's script. zod imports English by itself.
 * @type {import('esbuild').Plugin}
 */
const NO_LOCALES = {
  name: 'no-locales',
  setup: (build) =>
    build.onLoad({ filter: /zod[\\/]v4[\\/]locales[\\/]index\.js$/ }, () => ({ contents: 'export {}' })),
};

/**
 * A chunk's name changes with its contents, so those of earlier builds would pile up.
 * @param {string} outfile
 * @param {import('esbuild').OutputFile[]} current
 */
function removeOtherChunks(outfile, current) {
  const folder = path.join(ROOT, path.dirname(outfile), 'chunks');
  for (const file of readdirSync(folder).map((name) => path.join(folder, name)))
    if (!current.some((one) => one.path === file)) rmSync(file, { force: true });
}

/**
 * Returns the files that it read.
 * @param {string} entry
 * @param {string} outfile
 * @param {import('esbuild').BuildOptions} options
 */
async function bundle(entry, outfile, options) {
  const esbuild = await import('esbuild');
  const { outputFiles, metafile } = await esbuild.build({
    absWorkingDir: ROOT,
    entryPoints: [entry],
    ...(options.splitting
      ? { outdir: path.dirname(outfile), entryNames: path.parse(outfile).name }
      : { outfile }),
    bundle: true,
    platform: 'node',
    target: 'node20',
    // The SDK's ES modules can be tree-shaken; its CommonJS build cannot.
    mainFields: ['module', 'main'],
    logLevel: 'warning',
    ...options,
    metafile: true,
    write: false,
  });
  for (const file of outputFiles)
    replaceFile(file.path, file.contents, file.text.startsWith('#!') ? 0o755 : 0o644);
  if (options.splitting) removeOtherChunks(outfile, outputFiles);
  replaceFile(path.join(ROOT, `${outfile}.LICENSES.txt`), licensesOf(Object.keys(metafile.inputs)));
  const sources = Object.keys(metafile.inputs).filter((input) => !input.includes('node_modules/'));
  return [...sources, 'package-lock.json', 'scripts/build.mjs'];
}

/** @type {(...args: Parameters<typeof bundle>) => Promise<void>} */
const bundleIfStale = (entry, outfile, options) =>
  unlessFresh(outfile, () => bundle(entry, outfile, options));

/** @type {import('esbuild').BuildOptions} */
const BROWSER = {
  platform: 'browser',
  target: 'es2022',
  mainFields: ['browser', 'module', 'main'],
  minify: true,
  plugins: [NO_LOCALES],
  // What is imported with `import()`, as the map is, becomes a chunk that the page loads when it needs it.
  format: 'esm',
  splitting: true,
  chunkNames: 'chunks/[name]-[hash]',
};

const buildConsole = () => [
  bundleIfStale('lib/console/main.tsx', 'dist/console/app.js', BROWSER),
  unlessFresh('dist/console/index.html', async () => {
    const page = 'lib/console/index.html';
    replaceFile(path.join(ROOT, 'dist/console/index.html'), readFileSync(path.join(ROOT, page)));
    return [page];
  }),
];

/** @param {string} output */
async function synthesizeLocalStack(output) {
  const program = '.cache/build/synth-local.js';
  const inputs = await bundle('scripts/synth-local.ts', program, { packages: 'external' });
  const assembly = execFileSync(process.execPath, [program], {
    cwd: ROOT,
    maxBuffer: Infinity,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  replaceFile(path.join(ROOT, output), assembly);
  return inputs;
}

export async function build() {
  const functions = readdirSync(path.join(ROOT, 'lambdas')).filter((name) =>
    existsSync(path.join(ROOT, 'lambdas', name, 'handler.ts')),
  );
  const lambdas = functions.map((name) =>
    bundleIfStale(`lambdas/${name}/handler.ts`, `dist/lambdas/${name}/index.js`, STANDALONE),
  );
  const { dependencies, peerDependencies } = JSON.parse(
    readFileSync(path.join(ROOT, 'package.json'), 'utf8'),
  );
  // All else is bundled: a range could bring an install a later release, which needs a later Node.
  const external = Object.keys({ ...dependencies, ...peerDependencies });
  const assembly = 'dist/local/assembly.json';
  // One broken source must not keep the other outputs stale.
  const results = await Promise.allSettled([
    ...lambdas,
    ...buildConsole(),
    bundleIfStale('bin/catherd.ts', 'dist/bin/catherd.js', STANDALONE),
    bundleIfStale('lib/index.ts', 'dist/lib/index.js', { external, plugins: [ONE_CLIENT] }),
    bundleIfStale('lib/client/index.ts', 'dist/lib/client.js', { external }),
    Promise.all(lambdas).then(() => unlessFresh(assembly, () => synthesizeLocalStack(assembly))),
  ]);
  const failure = results.find((result) => result.status === 'rejected');
  if (failure) throw failure.reason;
}
