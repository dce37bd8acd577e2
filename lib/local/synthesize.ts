/** Runs at build time and in tests only: an installed CLI has no CDK. */
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { App, Stack } from 'aws-cdk-lib';
import { z } from 'zod';
import type { Catherd } from '../constructs/catherd';
import { addLocalPlane } from '../constructs/local-stack';
import { PACKAGE_ROOT } from './paths';
import { type Assembly, assemblySchema } from './template';

const manifestSchema = z.object({
  files: z.record(z.string(), z.object({ source: z.object({ path: z.string(), packaging: z.string() }) })),
});

/** `extend` can add to the stack before it is synthesized. */
export function synthesize(extend: (plane: Catherd) => void = () => undefined): Assembly {
  // The CDK's own linter takes longer than all the rest, and `npm run lint:templates` covers this stack.
  process.env.CDK_VALIDATION = 'false';
  const outdir = mkdtempSync(path.join(tmpdir(), 'catherd-synth-'));
  try {
    // Assets that are not staged stay where they were built, so a new bundle needs no new template.
    const app = new App({ outdir, context: { 'aws:cdk:disable-asset-staging': true } });
    const plane = addLocalPlane(app);
    extend(plane);
    const stack = Stack.of(plane);
    const template: unknown = app.synth().getStackArtifact(stack.artifactId).template;
    const manifest = readFileSync(path.join(outdir, `${stack.artifactId}.assets.json`), 'utf8');
    const assets = Object.entries(manifestSchema.parse(JSON.parse(manifest)).files)
      .filter(([, { source }]) => source.packaging === 'zip')
      .map(
        ([hash, { source }]) =>
          [`${hash}.zip`, path.relative(PACKAGE_ROOT, path.resolve(outdir, source.path))] as const,
      );
    return assemblySchema.parse({ template, assets: Object.fromEntries(assets) });
  } finally {
    rmSync(outdir, { recursive: true, force: true });
  }
}
