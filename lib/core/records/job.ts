/** The stored record of a job. Times are milliseconds since the epoch. */
import { z } from 'zod';
import type { Lane } from '../deployment/config';
import { transportSchema, warningSchema } from '../bucket/documents';
import { artifactOf, imageOf, MIN_SPARK_MEMORY_MIB, type Spec } from '../spec/spec';
import { LOST_CLAIM_EXIT_CODE } from '../deployment/container';
import { dependenciesOf } from '../spec/references';
import { intactSpecSchema } from '../spec/stored-spec';

export const JOB_STATUSES = ['queued', 'waiting', 'running', 'succeeded', 'failed', 'canceled'] as const;
export type JobStatus = (typeof JOB_STATUSES)[number];

/** Any time that `Date` can show. */
export const timeSchema = z.number().min(0).max(8.64e15);

export const jobErrorSchema = z.object({ code: z.string(), message: z.string(), remedy: z.string() });
export type JobError = z.infer<typeof jobErrorSchema>;

export const OVER_BUDGET = 'OVER_BUDGET';

/** One Batch job (or array child) that was started for an attempt. A second one is a duplicate. */
const runSchema = z.object({
  id: z.string(),
  state: z.enum(['waiting', 'running', 'stopped', 'lost']),
  submittedAtMs: timeSchema,
  startedAtMs: timeSchema.optional(),
  stoppedAtMs: timeSchema.optional(),
  /** When Batch was first seen to have a machine for it. */
  startingAtMs: timeSchema.optional(),
  /** When the line that it waits in last moved, as far as we have looked. */
  queueMovedAtMs: timeSchema.optional(),
  /** When we first decided that it must stop. */
  unwantedAtMs: timeSchema.optional(),
  /** The first of an unbroken row of answers from Batch that left it out. */
  missingSinceMs: timeSchema.optional(),
  /** Batch's reason for not starting it. */
  blocked: z.object({ reason: z.string(), sinceMs: timeSchema }).optional(),
  logStream: z.string().optional(),
  /** Set where its runner may go on to other jobs. The run's times and exit are then those of this job's turn. */
  turn: z
    .object({
      mark: z.string(),
      host: z.string().optional(),
      /** Since the container's turn before this one ended. */
      idleMs: z.number().optional(),
      ended: z.literal(true).optional(),
    })
    .optional(),
  exit: z
    .object({
      succeeded: z.boolean(),
      exitCode: z.number().optional(),
      statusReason: z.string().optional(),
      reason: z.string().optional(),
      image: z.string().optional(),
      /** Someone other than us asked Batch to stop it. */
      terminated: z.literal(true).optional(),
    })
    .optional(),
});
export type Run = z.infer<typeof runSchema>;

/** The resources that an attempt really gets. */
export const sizeSchema = z.object({
  vcpus: z.number(),
  memoryMiB: z.number(),
  gpus: z.number(),
  nodes: z.number(),
  spot: z.boolean(),
});

export const MAX_PINNED_OUTPUTS = 100;
export const MAX_PINNED_NAME_BYTES = 256;

/** The version that an output had when its job succeeded. That one is served, whatever is written over it. */
const pinnedOutputSchema = z.object({ name: z.string(), versionId: z.string(), sizeBytes: z.number() });
export type PinnedOutput = z.infer<typeof pinnedOutputSchema>;

/** The file that a `job:` location stands for, or with a key that ends in a slash the folder. */
const pinnedInputSchema = z.object({
  jobName: z.string().optional(),
  key: z.string(),
  versionId: z.string().optional(),
  sizeBytes: z.number(),
});
export type PinnedInput = z.infer<typeof pinnedInputSchema>;

/** The version of an artifact that passed verification. */
const verifiedSchema = z.object({
  attempt: z.int(),
  key: z.string(),
  versionId: z.string().optional(),
  sizeBytes: z.number(),
  sha256: z.string().optional(),
  writtenAtMs: timeSchema,
});

const attemptSchema = z.object({
  number: z.int(),
  resources: sizeSchema,
  /** Of all its nodes, where that is not Fargate's usual. With an `unknown` basis it is Fargate's, and may be far too low. */
  price: z.object({ basis: z.enum(['fargate', 'instances', 'unknown']), usdPerHour: z.number() }).optional(),
  /** Not to be submitted before this. */
  queuedAtMs: timeSchema,
  /** The containers of its group's other jobs may take it, and its own may take theirs. */
  shared: z.literal(true).optional(),
  /** A SubmitJob call whose result is not known yet. */
  intent: z.object({ name: z.string(), atMs: timeSchema }).optional(),
  runs: z.array(runSchema),
  /** The Batch job that holds the claim; null for a tombstone. Without the runner, the first one recorded. */
  claimedBy: z.string().nullable().optional(),
  /** Since when only Batch jobs that lost the claim are known, and no claim names its holder. */
  holderSoughtAtMs: timeSchema.optional(),
  /** Why we are stopping its driver. The attempt fails once that has stopped, unless its artifact turns up. */
  verdict: z.enum(['stalled', 'silent', 'overran', 'unschedulable', 'overBudget']).optional(),
  /** Its verified artifact, while other outputs have yet to arrive: see decision/delivery.ts. */
  held: verifiedSchema.optional(),
  /** When its runner was first asked to end the driver. */
  dismissedAtMs: timeSchema.optional(),
  /** Set once the runner's report has been taken in, or found absent. */
  reported: z.literal(true).optional(),
  transport: transportSchema.optional(),
  /** Set on the attempt that succeeded. */
  outputs: z.array(pinnedOutputSchema).optional(),
  error: jobErrorSchema.optional(),
});
export type Attempt = z.infer<typeof attemptSchema>;
export type StopReason = NonNullable<Attempt['verdict']>;

/** What containers have used. */
export const amountsSchema = z.object({
  runSeconds: z.number(),
  vcpuSeconds: z.number(),
  memoryGiBSeconds: z.number(),
  gpuSeconds: z.number(),
  estimatedCostUsd: z.number(),
  unpriced: z
    .literal(true)
    .optional()
    .describe('Some of it ran on instance types without a known price, so the estimate may be far too low.'),
});
export type Amounts = z.infer<typeof amountsSchema>;

/** Of a job that has been split: see decision/parts.ts. */
const partsSchema = z.object({
  groupId: z.string(),
  fileKey: z.string(),
  /** The plan's name, and the attempt that wrote it. The later attempts join. */
  plan: z.string(),
  plannedBy: z.int(),
  total: z.int(),
  /** How many more there are, that an earlier run has done. */
  reused: z.int(),
  /** What the plan expects of all of them together. */
  seconds: z.number(),
  estimatedCostUsd: z.number(),
  succeeded: z.int(),
  running: z.int(),
  usage: amountsSchema,
  /** How the job will end once they have stopped. A failure without an error takes that of a part. */
  outcome: z.object({ status: z.enum(['failed', 'canceled']), error: jobErrorSchema.optional() }).optional(),
  startedAtMs: timeSchema,
  /** When all had ended, and none could be at work. */
  endedAtMs: timeSchema.optional(),
  /** Their cost will not change any more. */
  settled: z.literal(true).optional(),
});
export type Parts = z.infer<typeof partsSchema>;

/** The reaper's order: what is ending, then what runs, then what waits. */
export const URGENCIES = ['ending', 'running', 'waiting'] as const;
export type Urgency = (typeof URGENCIES)[number];

const answerSchema = z.object({ done: z.boolean(), waitSeconds: z.int() });
/** What the job machine is told: to end, or to wait and then queue the job again. */
export type Answer = z.infer<typeof answerSchema>;

export const jobSchema = z.object({
  format: z.literal(1),
  id: z.string(),
  version: z.int(),
  status: z.enum(JOB_STATUSES),
  spec: intactSpecSchema,
  /** Whether its image has the runner. */
  runner: z.boolean(),
  group: z.object({ id: z.string(), index: z.int() }).optional(),
  /** A cap on its retries' memory, where that is below the plane's. */
  maxMemoryMiB: z.number().optional(),
  submittedBy: z.string().optional(),
  /** The job that it runs again. In a group, the group says. */
  rerunOf: z.string().optional(),
  /** Set where it may be split, and in its parts: the name of their folder in the bucket. */
  partsFolder: z.string().optional(),
  parts: partsSchema.optional(),
  /** Set where it is a part of another job. */
  part: z
    .object({
      of: z.string(),
      plan: z.string(),
      number: z.int(),
      place: z.string(),
      transferUsd: z.number().optional(),
    })
    .optional(),
  /** In a group with a budget, and in a part: how much of its cost the group's counters hold, in millionths of a dollar. */
  chargedMicroUsd: z.int().optional(),
  createdAtMs: timeSchema,
  endedAtMs: timeSchema.optional(),
  /** The jobs and groups that have yet to succeed before this one may be submitted. */
  awaiting: z.array(z.string()).min(1).optional(),
  /** By `job:` location. Each is pinned when its job is seen to have succeeded. */
  inputs: z.record(z.string(), pinnedInputSchema).optional(),
  attempts: z.array(attemptSchema).min(1),
  /** The verified artifact of any kind of job. Once it is loaded, this is `Job.artifact`. */
  model: verifiedSchema.optional(),
  metrics: z.record(z.string(), z.number()).optional(),
  warnings: z.array(warningSchema),
  error: jobErrorSchema.optional(),
  timeline: z.array(z.object({ atMs: timeSchema, text: z.string() })),
  /** Set where this record stands in for one that could not be read. */
  unreadable: jobErrorSchema.optional(),
  /** Counts its executions, and so names the current one. */
  execution: z.int(),
  /** The newest task token, until it has been answered. */
  callback: z
    .object({ token: z.string(), enteredAt: z.string(), answer: answerSchema.optional() })
    .optional(),
  /** Set from the final status until its event has been published, and those that wait for it are woken. */
  unannounced: z.literal(true).optional(),
  /** When the reaper must look next. Absent once nothing is left to do. */
  due: z.object({ atMs: timeSchema, urgency: z.enum(URGENCIES) }).optional(),
});
export type StoredJob = z.infer<typeof jobSchema>;
export type Verified = z.infer<typeof verifiedSchema>;
export type Job = Omit<StoredJob, 'model'> & { artifact?: Verified };

export const fromStored = ({ model, ...job }: StoredJob): Job => (model ? { ...job, artifact: model } : job);
export const toStored = ({ artifact, ...job }: Job): StoredJob =>
  artifact ? { ...job, model: artifact } : job;

/** The job's artifact, where that is a model. */
export const modelOf = (job: Job): Verified | undefined =>
  artifactOf(job.spec)?.noun === 'model' ? job.artifact : undefined;

/**
 * How long a job may stay queued before the reaper asks after its execution.
 * A group's jobs queue for minutes in good health, and DescribeExecution has a small quota.
 */
export const EXECUTION_PATIENCE_MS: Record<Lane, number> = { lone: 30_000, group: 900_000 };

const acceptance = (spec: Spec): string =>
  imageOf(spec) === 'spark' && spec.resources.memoryMiB === MIN_SPARK_MEMORY_MIB
    ? `Accepted, with ${MIN_SPARK_MEMORY_MIB} MiB on each node: the least that Spark needs`
    : 'Accepted';

export function newJob(
  fields: Pick<Job, 'id' | 'spec' | 'runner' | 'createdAtMs'> &
    Pick<Job, 'group' | 'maxMemoryMiB' | 'submittedBy' | 'rerunOf' | 'chargedMicroUsd'> &
    Pick<Job, 'partsFolder' | 'part' | 'inputs'>,
  nowMs: number,
  first: Pick<Attempt, 'shared' | 'price'> = {},
): Job {
  // A part's job has done the waiting.
  const awaiting = fields.part ? [] : dependenciesOf(fields.spec);
  return {
    format: 1,
    version: 1,
    status: 'queued',
    ...fields,
    ...(awaiting.length > 0 && { awaiting }),
    attempts: [
      {
        number: 1,
        resources: fields.spec.resources,
        queuedAtMs: nowMs,
        runs: [],
        ...first,
      },
    ],
    warnings: [],
    timeline: [{ atMs: nowMs, text: acceptance(fields.spec) }],
    execution: 1,
    due: { atMs: nowMs + EXECUTION_PATIENCE_MS[laneOf(fields)], urgency: 'waiting' },
  };
}

export const isFinal = (status: JobStatus): boolean =>
  status === 'succeeded' || status === 'failed' || status === 'canceled';

export const isLive = (run: Run): boolean => run.state === 'waiting' || run.state === 'running';

/** Whether a container is at work for it, whatever its status. */
export const isRunning = (job: Job): boolean =>
  job.attempts.some(({ runs }) => runs.some(({ state }) => state === 'running'));

export const laneOf = (job: Pick<Job, 'group'>): Lane => (job.group ? 'group' : 'lone');

export function currentAttempt(job: Job): Attempt {
  const attempt = job.attempts.at(-1);
  if (!attempt) throw new Error(`Job ${job.id} has no attempt`);
  return attempt;
}

export const lostTheClaim = (run: Run): boolean => run.exit?.exitCode === LOST_CLAIM_EXIT_CODE;

/**
 * The claim's holder; while none is known, a run that can still take the claim, or else may have held it. A running one
 * comes first: a driver that has overwritten its claim would otherwise escape its limits behind a duplicate that waits.
 */
export const driverOf = ({ runs, claimedBy }: Attempt): Run | undefined =>
  runs.find((run) => run.id === claimedBy) ??
  runs.find((run) => run.state === 'running') ??
  runs.find(isLive) ??
  runs.find((run) => run.startedAtMs !== undefined && !lostTheClaim(run)) ??
  runs[0];

export type DriverState = 'pending' | 'running' | 'exited' | 'reaped' | 'lost';

export function driverState(run: Run): DriverState {
  if (run.state === 'waiting') return 'pending';
  if (run.state !== 'stopped') return run.state;
  // A driver that ended well, or before we wanted it gone, needed no help from us.
  const stoppedByUs = run.unwantedAtMs !== undefined && run.unwantedAtMs <= (run.stoppedAtMs ?? Infinity);
  return stoppedByUs && !run.exit?.succeeded ? 'reaped' : 'exited';
}
