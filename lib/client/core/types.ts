/** What the client sends and receives. Bodies are inferred from the schemas that the API itself goes by. */
import type { JobView } from '../../core/api/schemas';
import type { JobStatus } from '../../core/records/job';
import type { JobSpec } from '../../core/spec/spec';

export type {
  GroupView as Group,
  JobView as Job,
  LeaderboardView as Leaderboard,
  LogLine,
} from '../../core/api/schemas';
export type { JobError, JobStatus } from '../../core/records/job';
export type { GroupSpec } from '../../core/spec/group-request';
export type { Resources } from '../../core/spec/resources';
export type { JobSpec };

export type TrainSpec = NonNullable<JobSpec['train']>;
export type PredictSpec = NonNullable<JobSpec['predict']>;
export type CommandSpec = NonNullable<JobSpec['command']>;
export type JobAttempt = JobView['attempts'][number];
/** A running job's last heartbeat. */
export type JobProgress = NonNullable<JobView['progress']>;

export interface GroupFilter {
  /** Part of a name in any case, or an id. Of the jobs in groups, it finds those of `group`, or one by its whole id. */
  search?: string;
  /** Exactly this name. */
  name?: string;
  /** An ISO 8601 date or time: only what was submitted then or later. */
  since?: string;
  /** All must match. */
  tags?: Record<string, string>;
}

export interface JobFilter extends GroupFilter {
  status?: JobStatus;
  /** A group's id. */
  group?: string;
  /** The code that they failed with. */
  code?: string;
  /** A failed job's id: only those that failed for the same cause. */
  like?: string;
  /** Only jobs that are in no group. */
  standalone?: boolean;
}

export interface SavedResults {
  attempt: number;
  folder: string;
  /** The path of the verified model, if the attempt has one. */
  model?: string;
  /** The paths of all files that were written. */
  files: string[];
  /** Names that the job chose, but that cannot be files inside the folder. */
  skipped: string[];
}

export interface Credentials {
  readonly accessKeyId: string;
  readonly secretAccessKey: string;
  readonly sessionToken?: string;
}

export interface ClientOptions {
  /** The stack's API URL, or a local plane's. */
  readonly url: string;
  /** @default the region in the URL, else `AWS_REGION` */
  readonly region?: string;
  /** @default the AWS SDK's chain; for a loopback URL, none: requests go unsigned */
  readonly credentials?: Credentials | (() => Promise<Credentials>);
  /** How often a request is sent before its failure is thrown. @default 6 */
  readonly maxAttempts?: number;
  /** Ends all calls of this client, waits included. It cancels no job. */
  readonly signal?: AbortSignal;
}
