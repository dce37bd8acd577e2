/** The bodies of the `/v1` API. Its handler, its OpenAPI document and the client all read them from here. */
import { z } from 'zod';
import { heartbeatSchema, progressSchema, transportSchema } from '../bucket/documents';
import { byArtifactNoun } from '../kinds';
import { amountsSchema, JOB_STATUSES, jobErrorSchema, sizeSchema } from '../records/job';
import { closedObject } from '../spec/refusal';
import { relativePathSchema } from '../spec/fields';
import { storedSpecSchema } from '../spec/spec';

export const MAX_BODY_BYTES = 4 * 1024 * 1024;
export const MAX_BODY_DEPTH = 32;
export const MAX_PAGE_JOBS = 100;
export const MAX_UPLOAD_FILES = 1000;
/** The most that S3 takes in one PUT. */
export const MAX_UPLOAD_BYTES = 5 * 1024 ** 3;

const time = z.iso.datetime();
const warning = z.object({ code: z.string(), message: z.string() });
const tags = z.record(z.string(), z.string()).optional();
const submittedBy = z
  .string()
  .optional()
  .describe("The caller's IAM identity, an openEO login's name, or a schedule.");
const reruns = z.array(z.string()).optional().describe('The ids of its reruns, oldest first. Not in lists.');
const redactedSpec = storedSpecSchema.meta({
  type: 'object',
  description: 'The spec with its defaults, less `env` values and URL query strings.',
});

const progress = progressSchema.extend({
  stage: z.string().optional(),
  ...heartbeatSchema.pick({ idleSeconds: true, cpuSeconds: true, memoryMiB: true }).shape,
  reportedAt: time,
});

const attempt = z.object({
  number: z.int(),
  step: z.enum(['plan', 'join']).optional().describe('In a job that was split.'),
  batchJobId: z.string().optional(),
  driver: z.enum(['pending', 'running', 'exited', 'reaped', 'lost']),
  resources: sizeSchema,
  usdPerHour: z
    .number()
    .optional()
    .describe('Of all its nodes. Absent for instance types without a known price.'),
  estimatedCostUsd: z.number().optional().describe("Its share of the job's `usage`. The rest is the parts'."),
  startedAt: time.optional(),
  stoppedAt: time.optional(),
  exitCode: z.number().optional(),
  outputUri: z.string(),
  error: jobErrorSchema.optional(),
});

const artifact = z.object({ uri: z.string(), sha256: z.string().optional(), sizeBytes: z.number() });

const usageSchema = amountsSchema.extend({
  priceBasis: z.string().describe('The prices behind the estimate.'),
});

const parts = z.object({
  total: z.int(),
  succeeded: z.int(),
  running: z.int(),
  reused: z.int().describe('Those that an earlier run has done. They count as succeeded.'),
  estimatedCostUsd: z.number().describe('What the others were expected to cost, before they started.'),
  stopping: z.literal(true).optional().describe('The job will fail or be canceled once they have stopped.'),
  startedAt: time,
  endedAt: time.optional(),
});

export const jobViewSchema = z
  .object({
    id: z.string(),
    name: z.string().optional(),
    tags,
    submittedBy,
    groupId: z.string().optional(),
    partsGroupId: z.string().optional().describe('The group of its parts, where it was split.'),
    parts: parts.optional(),
    partOf: z.string().optional().describe('The job that this one is a part of.'),
    place: z.string().optional().describe('Where this part lies.'),
    rerunOf: z.string().optional().describe('The job that this one runs again.'),
    reruns,
    status: z.enum(JOB_STATUSES),
    createdAt: time,
    endedAt: time.optional(),
    waitingReason: z.string().optional().describe('Why a queued or waiting job has not started, if known.'),
    progress: progress
      .optional()
      .describe('The last heartbeat, or the count of its parts. Only on GET of one running job.'),
    waitingFor: z.array(z.string()).optional().describe('The jobs and groups that have yet to succeed.'),
    ...byArtifactNoun((noun) =>
      artifact.optional().describe(`The verified ${noun}, of a job that makes one.`),
    ),
    metrics: z.record(z.string(), z.number()).optional().describe('Scores on validation data.'),
    warnings: z.array(warning),
    error: jobErrorSchema.optional(),
    attempts: z.array(attempt),
    transport: transportSchema.optional().describe('Whether RDMA carried data.'),
    usage: usageSchema.describe('Of all attempts and parts so far.'),
    timeline: z.array(z.object({ at: time, text: z.string() })),
    spec: redactedSpec,
  })
  .meta({ id: 'Job' });
export type JobView = z.infer<typeof jobViewSchema>;

const nextPage = z.string().optional().describe('Present while more may follow, even after a short page.');
const unlaunched = z.object({ count: z.int(), status: z.enum(['queued', 'failed', 'canceled']) });

export const jobPageSchema = z.object({
  jobs: z.array(jobViewSchema),
  unlaunched: z
    .array(unlaunched.extend({ groupId: z.string() }))
    .optional()
    .describe('On the first page: jobs of groups that belong in the list, but have not been launched.'),
  cursor: nextPage,
});
export type JobPage = z.infer<typeof jobPageSchema>;

const uncounted = z
  .int()
  .optional()
  .describe('Ended jobs that this does not include yet. Each request takes in more of them.');

export const groupViewSchema = z
  .object({
    id: z.string(),
    name: z.string().optional(),
    tags,
    submittedBy,
    partsOf: z.string().optional().describe('The job whose parts these are.'),
    rerunOf: z.string().optional().describe('The group whose failed jobs these are.'),
    reruns,
    status: z.enum(['validating', 'running', 'done', 'rejected', 'canceled']),
    createdAt: time,
    total: z.int().describe('While validating, the jobs read so far.'),
    counts: z.record(z.enum(JOB_STATUSES), z.int()),
    unlaunched: unlaunched
      .optional()
      .describe('The jobs that have not been launched, and the status under which `counts` includes them.'),
    maxInFlight: z.int().optional(),
    maxUsd: z.number().optional(),
    spentUsd: z
      .number()
      .optional()
      .describe('With `maxUsd`: the estimate for all of its jobs, the running ones as of the last sweep.'),
    reuseContainers: z.boolean().optional(),
    error: jobErrorSchema.optional(),
    badLines: z.array(z.object({ line: z.int(), message: z.string() })).optional(),
    endedAt: time
      .optional()
      .describe('This and what follows is left out by `brief`. Lists lack `warnings` and `failures`.'),
    usage: usageSchema.optional().describe('Of the jobs that have ended.'),
    warnings: z
      .record(z.string(), z.int())
      .optional()
      .describe('For each code, the ended jobs that have it.'),
    failures: z
      .array(z.object({ code: z.string(), cause: z.string(), count: z.int(), exampleJobId: z.string() }))
      .optional()
      .describe('The most frequent first.'),
    uncounted,
  })
  .meta({ id: 'Group' });
export type GroupView = z.infer<typeof groupViewSchema>;

export const groupPageSchema = z.object({ groups: z.array(groupViewSchema), cursor: nextPage });

export const namedSchema = z.object({ id: z.string(), kind: z.enum(['job', 'group']) });

export const leaderboardSchema = z.object({
  metric: z.string(),
  direction: z.enum(['lowest', 'highest']),
  isGuess: z.boolean().describe("Neither the metric's name nor the request gave the direction."),
  metrics: z.array(z.string()).describe("All that the group's jobs have."),
  leaders: z.array(jobViewSchema).describe('Best first.'),
  uncounted,
});
export type LeaderboardView = z.infer<typeof leaderboardSchema>;

const logLine = z.object({ at: time, attempt: z.int(), node: z.int(), text: z.string() });
export type LogLine = z.infer<typeof logLine>;

export const logPageSchema = z.object({
  lines: z.array(logLine),
  cursor: z.string().describe('Continues after these lines.'),
  state: z
    .enum(['more', 'throttled', 'caughtUp', 'ended'])
    .describe(
      '`more`: ask again now. `throttled`: ask again shortly. ' +
        '`caughtUp`: that is all so far. `ended`: that is all.',
    ),
});
export type LogPage = z.infer<typeof logPageSchema>;

const download = z.object({
  name: z.string().describe('A relative path. A job chose it, so check it before writing there.'),
  sizeBytes: z.number(),
  sha256: z.string().optional(),
  url: z.string().describe('Presigned for GET.'),
});
export type Download = z.infer<typeof download>;

export const resultsSchema = z.object({
  attempt: z.int(),
  model: z.string().optional().describe('The name of the file that is the verified model.'),
  files: z.array(download),
  cursor: z.string().optional(),
});
export type Results = z.infer<typeof resultsSchema>;

export const inputsSchema = z.object({
  spec: redactedSpec,
  uploads: z
    .array(
      z.object({
        location: z.string(),
        folder: z.boolean(),
        path: z
          .string()
          .optional()
          .describe("For a recipe's imagery, what stands for the location among the files."),
        files: z.array(download),
      }),
    )
    .describe(
      "The spec's locations that were uploaded, or are other jobs' outputs. One that has expired has no files.",
    ),
  hiddenEnv: z.array(z.string()).describe('The variables whose values the caller must supply.'),
  hiddenFields: z.array(z.string()).describe('The fields in which a URL lacks its query string.'),
});
export type Inputs = z.infer<typeof inputsSchema>;

export const uploadRequestSchema = closedObject({
  files: z
    .array(
      closedObject({
        name: relativePathSchema,
        sizeBytes: z.int().min(0).max(MAX_UPLOAD_BYTES),
        sha256: z
          .string()
          .regex(/^[0-9a-f]{64}$/)
          .optional()
          .describe('In hex. Where every file has one, the same files always get the same folder.'),
      }),
    )
    .min(1)
    .max(MAX_UPLOAD_FILES)
    .refine((files) => new Set(files.map(({ name }) => name)).size === files.length, 'names must differ'),
  uploadId: z
    .string()
    .min(20)
    .max(64)
    .optional()
    .describe('From an earlier reply, to get new URLs for the same folder.'),
});
export type UploadRequest = z.infer<typeof uploadRequestSchema>;

export const uploadSchema = z.object({
  uploadId: z.string().optional().describe('Whoever has it can write to the folder again.'),
  prefix: z.string().describe('The s3:// folder that holds these files and no others.'),
  files: z.array(
    z.object({
      name: z.string(),
      uri: z.string().describe('What to write in a spec.'),
      url: z.string().describe('Presigned for one PUT of exactly `sizeBytes`.'),
      headers: z.record(z.string(), z.string()).optional().describe('What that PUT must carry.'),
      stored: z.literal(true).optional().describe('The plane has this file already.'),
    }),
  ),
});
export type Upload = z.infer<typeof uploadSchema>;

export const doctorSchema = z.object({
  healthy: z.boolean().describe('No check failed.'),
  checks: z.array(
    z.object({
      name: z.string(),
      status: z.enum(['ok', 'warning', 'failed']),
      message: z.string(),
      remedy: z.string().optional(),
    }),
  ),
});
export type Doctor = z.infer<typeof doctorSchema>;

export const tokenRequestSchema = closedObject({ name: z.string().min(1).max(100) });
const token = z.object({ id: z.string(), name: z.string(), user: z.string(), createdAt: time });
export type Token = z.infer<typeof token>;
export const newTokenSchema = token.extend({ password: z.string().describe('Shown this once.') });
export type NewToken = z.infer<typeof newTokenSchema>;
export const tokenPageSchema = z.object({ tokens: z.array(token), cursor: z.string().optional() });
export type TokenPage = z.infer<typeof tokenPageSchema>;

/** RFC 9457. */
export const problemSchema = z
  .object({
    type: z.string(),
    title: z.string(),
    status: z.int(),
    detail: z.string(),
    code: z.string(),
    errors: z.array(z.object({ field: z.string(), message: z.string() })).optional(),
  })
  .meta({ id: 'Problem' });
export type Problem = z.infer<typeof problemSchema>;
