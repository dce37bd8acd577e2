import { z } from 'zod';
import { closedObject, parseOrRefuse, refuse } from './refusal';
import { checkParams } from './params';

export const MAX_SPEC_BYTES = 32 * 1024;
export const MAX_SPEC_DEPTH = 8;
export const MAX_ATTEMPTS = 10;
/** Node 0 holds five JVMs (Spark's master, worker, driver and executor, and CatBoost's master) besides Python. */
export const MIN_SPARK_MEMORY_MIB = 4096;
/** The exit code of a runner that found its attempt claimed by another. */
export const LOST_CLAIM_EXIT_CODE = 86;
/** Fargate promises nothing beyond 14 days. */
const MAX_SECONDS = 14 * 24 * 3600;

/** Whether this is a whole number that reading it as JSON or YAML may have changed. */
export const isRounded = (value: unknown): boolean => Number.isInteger(value) && !Number.isSafeInteger(value);

const text = z
  .string()
  .refine((value) => !value.includes('\0'), 'must not contain a NUL character')
  .refine((value) => !/\p{Cs}/u.test(value), 'must be valid Unicode');
/** YAML also has infinities and NaN, which would turn into null on their way. */
const json = z.json();
const jsonValue = z.unknown().refine((value) => json.safeParse(value).success, 'must be a JSON value');
const word = text.min(1);
const locations = z.array(word).min(1);
const seconds = (fallback: number, meaning: string) =>
  z.int().min(1).max(MAX_SECONDS).default(fallback).describe(meaning);

/** A relative path that cannot leave the folder or prefix that it is joined to. */
export const relativePathSchema = word
  .max(512)
  .refine(
    (path) => !/[\\\p{Cc}]/u.test(path) && path.split('/').every((part) => !['', '.', '..'].includes(part)),
    'must be a relative path without "..", backslashes or empty parts',
  );

const validationSchema = closedObject({
  data: locations.optional().describe('Files to validate on.'),
  fraction: z.number().gt(0).lt(1).optional().describe('The share of each class to hold out.'),
  column: word.optional().describe('The column that marks validation rows.'),
  value: z
    .union([text, z.number(), z.boolean()])
    .refine((value) => !isRounded(value), 'is too large to stay exact as a number: give it as text')
    .optional()
    .describe("The column's value in those rows."),
}).refine(
  (given) => ['data', 'fraction', 'column,value'].includes(Object.keys(given).sort().join()),
  'give exactly one of: data, fraction, or column with value',
);

const trainSchema = closedObject({
  data: locations.describe('Files or folders of parts, stacked by column name.'),
  labels: locations.optional().describe('Files that hold the target column, matched to the data by row.'),
  target: word.default('target').describe('The label column.'),
  features: z.array(word).min(1).optional().describe('Default: the numeric columns that are not ids.'),
  categorical: z.array(word).optional().describe('Columns to use as categorical features.'),
  nodata: z.number().optional().describe('A value to read as missing.'),
  weights: z
    .union([z.literal('balanced'), closedObject({ column: word })], 'must be "balanced" or {column: NAME}')
    .optional(),
  validation: validationSchema.optional(),
  params: z.record(z.string(), jsonValue).default({}).describe("CatBoostClassifier's parameters."),
  engine: z.enum(['single', 'spark']).default('single'),
});

const variableName = z
  .string()
  .regex(/^[A-Za-z_]\w*$/, 'is not a variable name')
  .regex(/^(?!AWS_|CATHERD_)/, 'names that start with AWS_ or CATHERD_ are reserved');

const commandSchema = closedObject({
  argv: z
    .array(text)
    .min(1)
    .refine((argv) => argv[0] !== '', 'must start with the name of a program')
    .describe('The program and its arguments. No shell reads them.'),
  files: z.array(word).default([]).describe('Files to put in the working directory.'),
  env: z.record(variableName, text).default({}),
  image: word.default('default').describe('An image named at deploy time.'),
  artifact: relativePathSchema
    .regex(/\.cbm$/, 'must end in .cbm')
    .nullable()
    .default('model.cbm')
    .describe('The model, under CATHERD_OUTPUT_URI, that ends the job. With null, exit code 0 does.'),
});

const resourcesSchema = closedObject({
  vcpus: z.number().positive().max(1024).default(1).describe('Per node.'),
  memoryMiB: z
    .int()
    .min(1)
    .max(32 * 1024 * 1024)
    .default(2048)
    .describe('Per node.'),
  gpus: z.int().min(0).max(16).default(0).describe('Per node.'),
  nodes: z.int().min(1).max(100).default(1),
  spot: z.boolean().default(false),
});

const requiresSchema = closedObject({
  libraries: z.array(word).optional().describe('Native libraries that must load.'),
  javaClasses: z.array(word).optional().describe('Java classes that must load.'),
  rdma: z.boolean().optional().describe('Whether an RDMA device must be present.'),
});

const limitsSchema = closedObject({
  attempts: z.int().min(1).max(MAX_ATTEMPTS).default(3),
  retryOnExit: z
    .array(
      z
        .int()
        .min(1)
        .max(255)
        .refine((code) => code !== LOST_CLAIM_EXIT_CODE, "is the runner's own exit code"),
    )
    .max(255)
    .optional()
    .describe('Exit codes that deserve another attempt.'),
  runSeconds: seconds(21_600, 'How long one attempt may run.'),
  queueSeconds: seconds(21_600, 'How long to wait in Batch while its queue starts nothing of this size.'),
  stallSeconds: seconds(900, 'How long the driver may show no output, no progress and next to no CPU.'),
  exitGraceSeconds: seconds(60, "From the artifact to the driver's termination."),
  artifactWaitSeconds: seconds(60, 'From exit code 0 to giving up on the artifact.'),
});

/** A job spec. Locations may still be local paths here; `admit` refuses those. */
export const specSchema = closedObject({
  name: text.max(256).optional(),
  train: trainSchema.optional(),
  command: commandSchema.optional(),
  resources: resourcesSchema.prefault({}),
  requires: requiresSchema.optional(),
  limits: limitsSchema.prefault({}),
}).refine((spec) => !spec.train !== !spec.command, 'give exactly one of "train" and "command"');

/** A spec as people write it. */
export type JobSpec = z.input<typeof specSchema>;
/** A spec with its defaults filled in. */
export type Spec = z.output<typeof specSchema>;
export type Train = NonNullable<Spec['train']>;
export type Resources = Spec['resources'];

export function nestsDeeperThan(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return levels === 0 || Object.values(value).some((inner) => nestsDeeperThan(inner, levels - 1));
}

/** Checks all that can be known without a plane, and fills in the defaults. Throws a `Refusal`. */
export function parseSpec(input: unknown): Spec {
  if (nestsDeeperThan(input, MAX_SPEC_DEPTH)) refuse('', `a spec may nest at most ${MAX_SPEC_DEPTH} levels`);
  const bytes = Buffer.byteLength(JSON.stringify(input ?? null));
  if (bytes > MAX_SPEC_BYTES)
    refuse('', `a spec may have at most ${MAX_SPEC_BYTES} bytes; this has ${bytes}`);
  const spec = parseOrRefuse(specSchema, input);
  if (spec.train) checkParams(spec.train);
  return spec;
}

/** Replaces each input's location. `field` is its path in the spec. */
export function mapLocations(spec: Spec, change: (location: string, field: string) => string): Spec {
  const all = (list: string[], field: string): string[] =>
    list.map((one, i) => change(one, `${field}[${i}]`));
  const { train, command } = spec;
  if (command) return { ...spec, command: { ...command, files: all(command.files, 'command.files') } };
  if (!train) return spec;
  const next = { ...train, data: all(train.data, 'train.data') };
  if (train.labels) next.labels = all(train.labels, 'train.labels');
  if (train.validation?.data) next.validation = { data: all(train.validation.data, 'train.validation.data') };
  return { ...spec, train: next };
}

export function locationsOf(spec: Spec): { location: string; field: string }[] {
  const found: { location: string; field: string }[] = [];
  mapLocations(spec, (location, field) => {
    found.push({ location, field });
    return location;
  });
  return found;
}

export const imageOf = (spec: Spec): string =>
  spec.command?.image ?? (spec.train?.engine === 'spark' ? 'spark' : 'default');

/** The name of the model that ends the job, or null where exit code 0 does. */
export const artifactOf = (spec: Spec): string | null => (spec.command ? spec.command.artifact : 'model.cbm');

/** A spec that was admitted once. It is not judged again: the rules may have tightened since. */
export const storedSpecSchema = z.custom<Spec>(
  (value) => typeof value === 'object' && value !== null && 'resources' in value && 'limits' in value,
);
