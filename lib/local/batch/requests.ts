/** What Batch accepts, and how it says no. */
import { z } from 'zod';
import { BATCH_STATUSES } from '../../core/batch/batch';

/** `name` is the error's type on the wire. */
export class BatchError extends Error {
  constructor(
    override readonly name: 'ClientException' | 'TooManyRequestsException',
    message: string,
  ) {
    super(message);
  }
}

export const refuse = (message: string): BatchError => new BatchError('ClientException', message);

export function parseRequest<T>(schema: z.ZodType<T>, request: unknown): T {
  const result = schema.safeParse(request);
  if (!result.success) throw refuse(`Error executing request: ${z.prettifyError(result.error)}`);
  return result.data;
}

export const MAX_SUBMIT_BYTES = 30 * 1024;
export const MAX_OVERRIDES_LENGTH = 8192;

const variableSchema = z.object({
  name: z.string().refine((name) => !name.startsWith('AWS_BATCH'), 'Names starting AWS_BATCH are reserved'),
  value: z.string(),
});
export type Variable = z.infer<typeof variableSchema>;

const resourceSchema = z.object({ type: z.enum(['VCPU', 'MEMORY', 'GPU']), value: z.string() });
export type Resource = z.infer<typeof resourceSchema>;

const overridesSchema = z.strictObject({
  command: z.array(z.string().min(1, 'Command cannot be empty')).optional(),
  environment: z.array(variableSchema).optional(),
  resourceRequirements: z.array(resourceSchema).optional(),
});
export type Overrides = z.infer<typeof overridesSchema>;

/** Strict, so that a feature which is not modelled (retries, dependencies) is refused rather than ignored. */
export const submitSchema = z.strictObject({
  jobName: z.string().regex(/^[A-Za-z0-9][\w-]{0,127}$/),
  jobQueue: z.string(),
  jobDefinition: z.string(),
  arrayProperties: z.object({ size: z.int().min(2).max(10_000) }).optional(),
  containerOverrides: overridesSchema.optional(),
  nodeOverrides: z
    .object({
      numNodes: z.int().min(1).optional(),
      nodePropertyOverrides: z
        .array(z.object({ targetNodes: z.enum(['0:', ':']), containerOverrides: overridesSchema.optional() }))
        .max(1)
        .optional(),
    })
    .optional(),
  retryStrategy: z.strictObject({ attempts: z.literal(1) }).optional(),
  timeout: z.object({ attemptDurationSeconds: z.int().min(60) }).optional(),
});
export type Submission = z.infer<typeof submitSchema>;

export const describeSchema = z.object({ jobs: z.array(z.string()).max(100) });

const reason = z.string().min(1).max(1024);
export const stopSchema = z.object({ jobId: z.string(), reason });
export const bulkStopSchema = z.object({ jobs: z.array(z.string()).min(1).max(50), reason });

export const listSchema = z.object({
  jobQueue: z.string().optional(),
  arrayJobId: z.string().optional(),
  multiNodeJobId: z.string().optional(),
  jobStatus: z.enum(BATCH_STATUSES).default('RUNNING'),
  filters: z
    .array(z.object({ name: z.enum(['JOB_NAME', 'AFTER_CREATED_AT']), values: z.tuple([z.string()]) }))
    .max(1)
    .optional(),
  maxResults: z.int().min(1).optional(),
  nextToken: z.string().regex(/^\d+$/).transform(Number).optional(),
});
export type Listing = z.infer<typeof listSchema>;

const steps = (from: number, to: number, step = 1): number[] =>
  Array.from({ length: (to - from) / step + 1 }, (_, index) => from + index * step);

/** Stated apart from the control plane's own table, so that a mistake there is refused here. */
const FARGATE_GIB_BY_VCPUS = new Map([
  [0.25, [0.5, 1, 2]],
  [0.5, steps(1, 4)],
  [1, steps(2, 8)],
  [2, steps(4, 16)],
  [4, steps(8, 30)],
  [8, steps(16, 60, 4)],
  [16, steps(32, 120, 8)],
  [32, [60, 120, 244]],
]);

export function checkResources(resources: readonly Resource[], fargate: boolean): void {
  const amount = (type: Resource['type']) => Number(resources.find((each) => each.type === type)?.value ?? 0);
  const [vcpus, memoryMiB] = [amount('VCPU'), amount('MEMORY')];
  if (!fargate) {
    if (!Number.isInteger(vcpus) || vcpus < 1) throw refuse(`Value ${vcpus} for type VCPU is not valid.`);
  } else if (amount('GPU') > 0) {
    throw refuse('GPU resource type is not supported for Fargate.');
  } else if (!FARGATE_GIB_BY_VCPUS.get(vcpus)?.includes(memoryMiB / 1024)) {
    throw refuse(`Fargate resource requirements (${vcpus} vCPU, ${memoryMiB} MiB) not valid.`);
  }
}
