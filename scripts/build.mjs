/**
 * Builds whatever in dist/ is stale. The library and the CLI lie two folders deep, as the files in
 * lib/constructs and lib/local do, so `__dirname/../..` is the package's root in source and bundle alike.
 */
import { existsSync, readdirSync } from 'node:fs';
import path from 'node:path';
import { ROOT, replaceFile, unlessFresh } from './fresh.mjs';

/**
 * @param {string} entry
 * @param {string} outfile
 * @param {import('esbuild').BuildOptions} options
 */
const bundle = (entry, outfile, options) =>
  unlessFresh(outfile, async () => {
    const esbuild = await import('esbuild');
    const { outputFiles, metafile } = await esbuild.build({
      ...options,
      absWorkingDir: ROOT,
      entryPoints: [entry],
      outfile,
      bundle: true,
      platform: 'node',
      target: 'node20',
      // The SDK's ES modules can be tree-shaken; its CommonJS build cannot.
      mainFields: ['module', 'main'],
      logLevel: 'error',
      metafile: true,
      write: false,
    });
    for (const file of outputFiles)
      replaceFile(file.path, file.contents, file.text.startsWith('#!') ? 0o755 : 0o644);
    const sources = Object.keys(metafile.inputs).filter((input) => !input.includes('node_modules/'));
    return [...sources, 'package-lock.json', 'scripts/build.mjs'];
  });

// Names are kept, so that a stack trace can be read without a source map.
const COMPACT = { minifySyntax: true, minifyWhitespace: true, lineLimit: 200 };

export async function build() {
  const functions = readdirSync(path.join(ROOT, 'lambdas')).filter((name) =>
    existsSync(path.join(ROOT, 'lambdas', name, 'handler.ts')),
  );
  const results = await Promise.allSettled([
    ...functions.map((name) =>
      bundle(`lambdas/${name}/handler.ts`, `dist/lambdas/${name}/index.js`, COMPACT),
    ),
    ...(existsSync(path.join(ROOT, 'bin/catherd.ts'))
      ? [bundle('bin/catherd.ts', 'dist/bin/catherd.js', COMPACT)]
      : []),
  ]);
  const failure = results.find((result) => result.status === 'rejected');
  if (failure) throw new Error('The build failed.', { cause: failure.reason });
}

if (process.argv[1] === import.meta.filename) await build().catch(() => process.exit(1));
