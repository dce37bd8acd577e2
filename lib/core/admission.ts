/** The checks on a spec that depend on the plane. */
import type { Config } from './config';
import { parseS3Uri } from './layout';
import { place } from './placement';
import { nearest, quote, refuse } from './refusal';
import spark from './spark-params.json';
import { imageOf, locationsOf, MIN_SPARK_MEMORY_MIB, type Spec } from './spec';

/** Batch fails a job whose overrides pass 8,192 characters. The rest is room for our own. */
export const MAX_OVERRIDE_CHARACTERS = 7000;

function checkLocation(location: string, field: string): void {
  if (parseS3Uri(location)) return;
  if (field.startsWith('command.')) {
    refuse(field, 'must be an s3:// URI. The CLI uploads local files; other callers use POST /v1/uploads');
  }
  if (/^https?:\/\//i.test(location) && URL.canParse(location)) return;
  refuse(
    field,
    'must be an s3:// or http(s):// URL. The CLI uploads local files; other callers use POST /v1/uploads',
  );
}

function checkImage(spec: Spec, config: Config): void {
  const name = imageOf(spec);
  const field = spec.command ? 'command.image' : 'train.engine';
  if (!Object.hasOwn(config.images, name)) {
    if (name === 'spark') refuse(field, 'this plane has no Spark image; deploy with the `spark` prop');
    const hint = nearest(name, Object.keys(config.images));
    refuse(field, `no image is named ${quote(name)}${hint}; the \`images\` prop names them`);
  }
  if (config.images[name]?.runner || !spec.command) return;
  const { files, argv, env } = spec.command;
  const lack = `image ${quote(name)} has no runner`;
  if (files.length > 0) refuse('command.files', `${lack} to fetch files`);
  if (argv.includes('')) refuse('command.argv', `${lack}, and Batch itself takes no empty argument`);
  if (spec.requires) refuse('requires', `${lack} to check this`);
  const length = JSON.stringify([argv, Object.entries(env).map(([name, value]) => ({ name, value }))]).length;
  if (length > MAX_OVERRIDE_CHARACTERS) {
    refuse(
      'command',
      `${lack}, so argv and env may have ${MAX_OVERRIDE_CHARACTERS} characters; they have ${length}`,
    );
  }
}

function checkEngine({ train, resources }: Spec): void {
  if (train?.engine === 'single' && resources.nodes > 1) {
    refuse('resources.nodes', 'training on several nodes needs `train.engine: spark`');
  }
  if (train?.engine !== 'spark') return;
  if (train.categorical?.length) refuse('train.categorical', spark.refusedFields['train.categorical']);
  if (resources.gpus > 0) refuse('resources.gpus', spark.refusedFields['resources.gpus']);
}

/** Returns the spec with the size that it will get. Throws a `Refusal`. */
export function admit(spec: Spec, config: Config): Spec {
  for (const { location, field } of locationsOf(spec)) checkLocation(location, field);
  checkImage(spec, config);
  checkEngine(spec);
  const memoryMiB = Math.max(spec.resources.memoryMiB, imageOf(spec) === 'spark' ? MIN_SPARK_MEMORY_MIB : 0);
  return { ...spec, resources: place({ ...spec.resources, memoryMiB }, config).resources };
}
