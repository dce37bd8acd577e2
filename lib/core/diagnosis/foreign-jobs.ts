/** Explains anyone's Batch jobs, offline, from what the AWS CLI prints about them. */
import { z } from 'zod';
import { type Diagnosis, diagnose, type Evidence } from './diagnose';
import type { JobError } from '../records/job';
import { redact } from './redact';
import { parseOrRefuse, refuse } from '../spec/refusal';

export type Explanation = JobError & { jobId: string; retry: boolean };

/** Some tools write null where the AWS CLI leaves a key out. */
const maybe = <T extends z.ZodType>(schema: T) => schema.nullish().transform((value) => value ?? undefined);
const list = <T extends z.ZodType>(schema: T) =>
  z
    .array(schema)
    .nullish()
    .transform((items) => items ?? []);

const containerSchema = z.object({
  exitCode: maybe(z.number()),
  reason: maybe(z.string()),
  image: maybe(z.string()),
  memory: maybe(z.number()),
  resourceRequirements: list(z.object({ type: z.string(), value: z.string() })),
});
type Container = z.infer<typeof containerSchema>;
const podSchema = z.object({ containers: list(containerSchema) });

/** ECS, multi-container ECS and EKS each keep an attempt's containers in another place. */
const attemptSchema = z.object({
  statusReason: maybe(z.string()),
  container: maybe(containerSchema),
  taskProperties: list(podSchema),
  containers: list(containerSchema),
});
type Attempt = z.infer<typeof attemptSchema>;

const jobSchema = z.object({
  jobId: z.string(),
  status: z.string(),
  statusReason: maybe(z.string()),
  isTerminated: maybe(z.boolean()),
  isCancelled: maybe(z.boolean()),
  container: maybe(containerSchema),
  attempts: list(attemptSchema),
  eksAttempts: list(attemptSchema),
  ecsProperties: maybe(z.object({ taskProperties: list(podSchema) })),
  arrayProperties: maybe(
    z.object({ size: maybe(z.number()), statusSummary: maybe(z.record(z.string(), z.number())) }),
  ),
  nodeProperties: maybe(
    z.object({
      mainNode: maybe(z.number()),
      nodeRangeProperties: list(z.object({ container: maybe(containerSchema) })),
    }),
  ),
});
type ForeignJob = z.infer<typeof jobSchema>;

/** The shapes of describe-jobs, list-jobs, a state change event, and a `--query` of any of them. */
function jobsIn(json: unknown): unknown {
  if (Array.isArray(json)) return json;
  if (typeof json === 'object' && json !== null) {
    if ('jobs' in json) return json.jobs;
    if ('jobSummaryList' in json) return json.jobSummaryList;
    if ('detail' in json) return [json.detail];
    if ('jobId' in json) return [json];
  }
  return refuse('', 'this is not the output of `aws batch describe-jobs`: it has no "jobs"');
}

const containersOf = (attempt?: Attempt): (Container | undefined)[] => [
  attempt?.container,
  ...(attempt?.containers ?? []),
  ...(attempt?.taskProperties.flatMap((task) => task.containers) ?? []),
];

/** The exit of the container that is most to blame, with the image and memory from wherever they stand. */
function evidenceOf(candidates: (Container | undefined)[]): Evidence {
  const containers = candidates.filter((container) => container !== undefined);
  const culprit =
    containers.find(({ reason, exitCode }) => reason && exitCode !== 0) ??
    containers.find(({ exitCode }) => exitCode) ??
    containers[0];
  const known = culprit ? [culprit, ...containers] : [];
  const memory = known
    .map((one) => Number(one.resourceRequirements.find(({ type }) => type === 'MEMORY')?.value ?? one.memory))
    .find((memoryMiB) => memoryMiB > 0);
  const image = known.find((one) => one.image)?.image;
  return { reason: culprit?.reason, exitCode: culprit?.exitCode, image, memoryMiB: memory };
}

const diagnoseAttempt = (attempt: Attempt): Diagnosis =>
  diagnose({ ...evidenceOf(containersOf(attempt)), statusReason: attempt.statusReason });

function diagnoseJob(job: ForeignJob, last?: Attempt): Diagnosis | undefined {
  const { status, statusReason, arrayProperties } = job;
  const failedChildren = arrayProperties?.statusSummary?.FAILED ?? 0;
  const terminated = job.isTerminated === true || job.isCancelled === true;
  if (failedChildren > 0 && !terminated) {
    const counts = `${failedChildren} of ${arrayProperties?.size ?? 'its'} children`;
    return diagnose({ statusReason: `Array Child Job failed (${counts})` });
  }
  if (status === 'SUCCEEDED') return undefined;
  if (status !== 'FAILED') {
    // While Batch retries a job, its reason is still that of the attempt before.
    const blocked = status === 'RUNNABLE' && (!last || (statusReason && statusReason !== last.statusReason));
    return blocked ? diagnose({ status, statusReason }) : last && diagnoseAttempt(last);
  }
  const containers = [
    job.container,
    ...containersOf(last),
    ...(job.ecsProperties?.taskProperties.flatMap((task) => task.containers) ?? []),
    ...(job.nodeProperties?.nodeRangeProperties.map((range) => range.container) ?? []),
  ];
  return diagnose({
    ...evidenceOf(containers),
    terminated,
    statusReason: statusReason ?? last?.statusReason,
  });
}

function notesOn(job: ForeignJob, attempts: Attempt[]): string[] {
  const notes = attempts.slice(0, -1).map((attempt, index) => {
    const { code, message } = diagnoseAttempt(attempt);
    return `Attempt ${index + 1} had failed with ${code}: ${message.replaceAll('\n', ' ')}`;
  });
  if (job.status !== 'FAILED' && attempts.length > 0) notes.push('Batch is trying the job again.');
  if (job.status === 'FAILED' && job.nodeProperties && !job.jobId.includes('#')) {
    notes.push(`This is the end of the main node. Describe ${redact(job.jobId)}#N to see that of node N.`);
  }
  return notes;
}

/** One entry for each job that has failed, is being retried or is waiting for a machine. Throws a `Refusal`. */
export function explainBatchJobs(json: unknown): Explanation[] {
  const { jobs } = parseOrRefuse(z.object({ jobs: z.array(jobSchema) }), { jobs: jobsIn(json) });
  return jobs.flatMap((job) => {
    const attempts = [...job.attempts, ...job.eksAttempts];
    const diagnosis = diagnoseJob(job, attempts.at(-1));
    if (!diagnosis) return [];
    const { code, remedy, recovery } = diagnosis;
    const message = [diagnosis.message, ...notesOn(job, attempts)].join('\n');
    return [{ jobId: redact(job.jobId), code, message, remedy, retry: recovery !== 'none' }];
  });
}
