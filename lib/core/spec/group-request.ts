import { z } from 'zod';
import { checkPriced } from '../batch/prices';
import type { Config } from '../deployment/config';
import { type Group, MAX_GROUP_JOBS } from '../records/group';
import { admit } from './admission';
import { checkInheritedTags, tagsSchema } from './fields';
import { closedObject, parseOrRefuse, refuse, within } from './refusal';
import { type JobSpec, maxUsdSchema, parseSpec, type Spec } from './spec';

export const MAX_INLINE_JOBS = 1000;
export const MAX_GRID_JOBS = 10_000;
/** More than CatBoost has. */
const MAX_GRID_AXES = 200;

export const groupRequestSchema = closedObject({
  name: z.string().max(256).optional(),
  tags: tagsSchema.optional().describe('Labels of your own. Its jobs inherit them.'),
  jobs: z.array(z.unknown()).min(1).max(MAX_INLINE_JOBS).optional().describe('Job specs.'),
  source: z.string().max(1100).optional().describe('The s3:// URI of a JSON Lines file of job specs.'),
  base: z.unknown().optional().describe('A `train` spec, to run once for each point of the grid.'),
  grid: z.record(z.string(), z.array(z.unknown()).min(1)).optional().describe('Values for `train.params`.'),
  maxInFlight: z.int().min(1).max(MAX_GROUP_JOBS).optional().describe('The most unfinished jobs at a time.'),
  maxUsd: maxUsdSchema.describe('The most that its jobs may cost together, in US dollars.'),
  reuseContainers: z
    .boolean()
    .optional()
    .describe('Let a container go on to further jobs. Default: true, but false for commands.'),
}).refine(
  ({ jobs, source, base, grid }) =>
    [jobs, source, grid].filter((form) => form !== undefined).length === 1 &&
    (base === undefined) === (grid === undefined),
  'give exactly one of: jobs, source, or base with grid',
);

/** A group as people write it: a list of jobs, a JSON Lines file in S3, or one training for each point of a grid. */
export type GroupSpec = Omit<z.input<typeof groupRequestSchema>, 'jobs' | 'source' | 'base' | 'grid'> &
  ({ jobs: JobSpec[] } | { source: string } | { base: JobSpec; grid: Record<string, unknown[]> });

export function parseGroupRequest(input: unknown): z.infer<typeof groupRequestSchema> {
  if (Object.hasOwn(Object(input) as object, 'limits'))
    refuse(
      'limits',
      "belongs in each job's spec. The budget of the whole group is `maxUsd`, at its top level",
    );
  return parseOrRefuse(groupRequestSchema, input);
}

/** As `admit`, with what a job's group asks of it. */
export function admitMember(spec: Spec, group: Pick<Group, 'tags' | 'maxUsd'>, config: Config): Spec {
  checkInheritedTags(group.tags, spec.tags);
  const admitted = admit(spec, config);
  if (group.maxUsd !== undefined) checkPriced(config, admitted.resources);
  return admitted;
}

/** One spec for each combination, named after it. The last parameter varies fastest. */
export function expandGrid(base: unknown, grid: Record<string, unknown[]>): unknown[] {
  const spec = within('base', () => parseSpec(base));
  const { train } = spec;
  if (!train) refuse('base', 'a grid varies `train.params`, so its base must be a `train` spec');
  const axes = Object.entries(grid);
  if (axes.length === 0) refuse('grid', 'names no parameter');
  if (axes.length > MAX_GRID_AXES) refuse('grid', `may name at most ${MAX_GRID_AXES} parameters`);
  const size = axes.reduce((product, [, values]) => product * values.length, 1);
  if (size > MAX_GRID_JOBS) refuse('grid', `has ${size} points; at most ${MAX_GRID_JOBS} are allowed`);

  const points = axes.reduce<[string, unknown][][]>(
    (partial, [name, values]) =>
      partial.flatMap((point) => values.map((value): [string, unknown][] => [...point, [name, value]])),
    [[]],
  );
  return points.map((point) => {
    const label = point.map(
      ([name, value]) => `${name}=${typeof value === 'string' ? value : JSON.stringify(value)}`,
    );
    const name = [spec.name, ...label].filter(Boolean).join(' ').slice(0, 256);
    return { ...spec, name, train: { ...train, params: { ...train.params, ...Object.fromEntries(point) } } };
  });
}

export const rerunRequestSchema = closedObject({
  only: z.literal('failed'),
  code: z.string().min(1).max(100).optional().describe('Only the jobs that failed with this code.'),
  like: z
    .string()
    .min(1)
    .max(100)
    .optional()
    .describe("A job's id: only the jobs that failed for the same cause."),
  maxUsd: maxUsdSchema.describe(
    "The new group's own budget. Default: as much as the first had. A job that its own `limits.maxUsd` has stopped has that raised to this.",
  ),
});

export const jobRerunRequestSchema = closedObject({
  maxUsd: maxUsdSchema.describe("In place of the spec's `limits.maxUsd`."),
});
