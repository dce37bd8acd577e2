import {
  groupViewSchema,
  jobPageSchema,
  jobViewSchema,
  logPageSchema,
  MAX_PAGE_JOBS,
} from '../../core/api/schemas';
import { isFinal } from '../../core/records/job';
import { patience, poll, pollIntervalMs } from './polling';
import { pause } from './pause';
import { pathOf, type Transport } from './transport';
import type { Group, GroupSpec, Job, JobSpec, JobStatus, LogLine } from './types';

/** CloudWatch Logs counts its quota by the second. */
const THROTTLED_PAUSE_MS = 1000;

export interface SubmitOptions {
  /** Calls with the same key and body start one job or group. @default a new key, which covers retries */
  readonly idempotencyKey?: string;
}

export interface WaitOptions<T> {
  /** Called with each state that is read, the last one included. */
  readonly onUpdate?: (state: T) => void;
}

export interface LogOptions {
  /** Goes on, across attempts, until the job's last driver has stopped. */
  readonly follow?: boolean;
  /** Only this node's lines. */
  readonly node?: number;
  /** Only errors, with their stack traces. */
  readonly errors?: boolean;
}

/** The calls that need no file system, and so work in a browser too. */
export class ApiClient {
  constructor(protected readonly transport: Transport) {}

  submitJob(spec: JobSpec, { idempotencyKey = crypto.randomUUID() }: SubmitOptions = {}): Promise<Job> {
    return this.transport.request(jobViewSchema, 'POST', '/v1/jobs', { body: spec, idempotencyKey });
  }

  /** Submits a job's spec again, as a new job. */
  rerunJob(id: string, { idempotencyKey = crypto.randomUUID() }: SubmitOptions = {}): Promise<Job> {
    return this.transport.request(jobViewSchema, 'POST', pathOf('jobs', id, 'rerun'), { idempotencyKey });
  }

  getJob(id: string): Promise<Job> {
    return this.transport.request(jobViewSchema, 'GET', pathOf('jobs', id));
  }

  /** Newest first. Pages are fetched as they are needed. */
  async *listJobs(filter: { status?: JobStatus; group?: string } = {}): AsyncGenerator<Job> {
    const query = { status: filter.status, group: filter.group, limit: MAX_PAGE_JOBS };
    for await (const page of this.transport.pages(jobPageSchema, '/v1/jobs', query)) yield* page.jobs;
  }

  /** A job that has ended is returned unchanged. */
  cancelJob(id: string): Promise<Job> {
    return this.transport.request(jobViewSchema, 'POST', pathOf('jobs', id, 'cancel'), { repeatable: true });
  }

  /** Resolves once the job has succeeded, failed or been canceled. */
  waitForJob(id: string, { onUpdate }: WaitOptions<Job> = {}): Promise<Job> {
    const until = (job: Job): boolean => isFinal(job.status);
    return poll(() => this.getJob(id), { until, onUpdate, signal: this.transport.options.signal });
  }

  /** The lines of all attempts and nodes. */
  async *readLogs(id: string, { follow, node, errors }: LogOptions = {}): AsyncGenerator<LogLine> {
    const { signal } = this.transport.options;
    const patiently = patience(signal);
    let cursor: string | undefined;
    let lastLineAtMs = Date.now();
    for (;;) {
      const query = { cursor, node, errors: errors ? true : undefined };
      const page = await patiently(() =>
        this.transport.request(logPageSchema, 'GET', pathOf('jobs', id, 'logs'), { query }),
      );
      yield* page.lines;
      if (page.state === 'ended' || (page.state === 'caughtUp' && !follow)) return;
      cursor = page.cursor;
      if (page.lines.length > 0) lastLineAtMs = Date.now();
      if (page.state === 'throttled') await pause(THROTTLED_PAUSE_MS, signal);
      if (page.state === 'caughtUp') await pause(2 * pollIntervalMs(Date.now() - lastLineAtMs), signal);
    }
  }

  submitGroup(
    group: GroupSpec,
    { idempotencyKey = crypto.randomUUID() }: SubmitOptions = {},
  ): Promise<Group> {
    return this.transport.request(groupViewSchema, 'POST', '/v1/groups', { body: group, idempotencyKey });
  }

  getGroup(id: string): Promise<Group> {
    return this.transport.request(groupViewSchema, 'GET', pathOf('groups', id));
  }

  cancelGroup(id: string): Promise<Group> {
    const path = pathOf('groups', id, 'cancel');
    return this.transport.request(groupViewSchema, 'POST', path, { repeatable: true });
  }

  /** Resolves once the group is done, rejected or canceled. */
  waitForGroup(id: string, { onUpdate }: WaitOptions<Group> = {}): Promise<Group> {
    const until = ({ status }: Group): boolean => status !== 'validating' && status !== 'running';
    return poll(() => this.getGroup(id), { until, onUpdate, signal: this.transport.options.signal });
  }
}
