/** The model's records, and how Batch shows them. */
import type { BatchJob } from '../../core/batch';
import { LOCAL_ACCOUNT, LOCAL_REGION } from '../aws';
import type { Overrides, Resource, Variable } from './requests';

export type Status = BatchJob['status'];

export const batchArn = (resource: string): string =>
  `arn:aws:batch:${LOCAL_REGION}:${LOCAL_ACCOUNT}:${resource}`;

export interface Queue {
  readonly name: string;
  /** Higher goes first. */
  readonly priority: number;
  readonly fargate: boolean;
  /** The names of its compute environments. */
  readonly environments?: readonly string[];
}

export interface Container {
  readonly image: string;
  readonly jobRoleArn?: string;
  readonly command: readonly string[];
  readonly environment: readonly Variable[];
  readonly resourceRequirements: readonly Resource[];
}

export interface Definition {
  readonly name: string;
  readonly fargate: boolean;
  readonly container: Container;
  /** Makes it a multi-node definition, with node 0 as the main node. */
  readonly numNodes?: number;
}

/** What one SubmitJob call fixed, for the job and all its children or nodes. */
export interface Order {
  readonly name: string;
  readonly queue: Queue;
  readonly definition: Definition;
  readonly container: Container;
  readonly overridesLength: number;
  readonly timeoutSeconds?: number;
  readonly createdAt: number;
}

export interface JobRecord {
  readonly id: string;
  /** Rises with each record made. */
  readonly serial: number;
  readonly kind: 'single' | 'array' | 'child' | 'multiNode' | 'node';
  readonly order: Order;
  readonly parent?: JobRecord;
  /** Among its parent's members. */
  readonly index?: number;
  members?: JobRecord[];
  /** Of an array's children. */
  statusSummary?: Record<Status, number>;
  status: Status;
  statusReason?: string;
  startedAt?: number;
  stoppedAt?: number;
  exitCode?: number;
  reason?: string;
  logStreamName?: string;
  stop?: { readonly cause: 'cancel' | 'terminate' | 'timeout'; readonly reason: string };
}

export const isLive = (job: JobRecord): boolean => job.status !== 'SUCCEEDED' && job.status !== 'FAILED';
export const isPlaced = (job: JobRecord): boolean => job.status === 'STARTING' || job.status === 'RUNNING';

export function overridden(container: Container, overrides: Overrides): Container {
  const merge = <T>(base: readonly T[], extra: readonly T[] = [], key: (item: T) => string) => [
    ...new Map([...base, ...extra].map((item) => [key(item), item])).values(),
  ];
  return {
    ...container,
    command: overrides.command ?? container.command,
    environment: merge(container.environment, overrides.environment, ({ name }) => name),
    resourceRequirements: merge(
      container.resourceRequirements,
      overrides.resourceRequirements,
      ({ type }) => type,
    ),
  };
}

/** All that a container finds in its environment, but for the main node's address, which its host knows. */
export function variablesOf(job: JobRecord): Record<string, string> {
  const { container, queue } = job.order;
  return {
    ...Object.fromEntries(container.environment.map(({ name, value }) => [name, value])),
    AWS_BATCH_JOB_ID: job.id,
    AWS_BATCH_JOB_ATTEMPT: '1',
    AWS_BATCH_JQ_NAME: queue.name,
    ...(job.kind === 'child' && { AWS_BATCH_JOB_ARRAY_INDEX: String(job.index) }),
    ...(job.kind === 'node' && {
      AWS_BATCH_JOB_NODE_INDEX: String(job.index),
      AWS_BATCH_JOB_MAIN_NODE_INDEX: '0',
      AWS_BATCH_JOB_NUM_NODES: String(job.parent?.members?.length),
    }),
  };
}

function basicsOf(job: JobRecord) {
  const { id, status, statusReason, startedAt, stoppedAt } = job;
  const { name, createdAt, definition } = job.order;
  return {
    jobArn: batchArn(`job/${id}`),
    jobId: id,
    jobName: name,
    jobDefinition: batchArn(`job-definition/${definition.name}:1`),
    status,
    statusReason,
    createdAt,
    startedAt,
    stoppedAt,
  };
}

/** An entry of ListJobs. */
export function summaryOf(job: JobRecord): BatchJob {
  const { kind, exitCode, reason, index, members } = job;
  return {
    ...basicsOf(job),
    ...(job.stoppedAt !== undefined && !members && { container: { exitCode, reason } }),
    ...((kind === 'array' || kind === 'child') && { arrayProperties: { size: members?.length, index } }),
    ...(kind === 'multiNode' && { nodeProperties: { numNodes: members?.length } }),
  };
}

/** An entry of DescribeJobs, and the `detail` of a state event. */
export function detailOf(job: JobRecord) {
  const { kind, index, members, order, startedAt, stoppedAt, statusReason } = job;
  const { exitCode, reason, logStreamName } = (kind === 'multiNode' && members?.[0]) || job;
  const result = { exitCode, reason, logStreamName };
  const ran = kind !== 'array' && stoppedAt !== undefined && logStreamName !== undefined;
  return {
    ...basicsOf(job),
    jobQueue: batchArn(`job-queue/${order.queue.name}`),
    attempts: ran ? [{ container: result, startedAt, stoppedAt, statusReason }] : [],
    isCancelled: job.stop?.cause === 'cancel',
    isTerminated: job.stop?.cause === 'terminate',
    ...(kind === 'multiNode'
      ? { nodeProperties: { numNodes: members?.length, mainNode: 0 } }
      : { container: { ...order.container, ...result } }),
    ...(kind === 'array' && {
      arrayProperties: { size: members?.length, statusSummary: { ...job.statusSummary } },
    }),
    ...(kind === 'child' && { arrayProperties: { index, statusSummary: {} } }),
    ...(kind === 'node' && { nodeDetails: { nodeIndex: index, isMainNode: index === 0 } }),
  };
}
export type JobDetail = ReturnType<typeof detailOf>;
