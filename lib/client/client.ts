import { randomUUID } from 'node:crypto';
import { stat } from 'node:fs/promises';
import pMap from 'p-map';
import {
  type Download,
  groupViewSchema,
  jobPageSchema,
  jobViewSchema,
  logPageSchema,
  MAX_PAGE_JOBS,
  type Results,
  resultsSchema,
  type Upload,
  uploadSchema,
} from '../core/api';
import { isFinal } from '../core/job';
import { pause } from './http';
import { patience, poll, pollIntervalMs } from './polling';
import { putFile, renewing, saveFile, TRANSFER_CONCURRENCY } from './transfer';
import { pathOf, Transport } from './transport';
import type {
  ClientOptions,
  Group,
  GroupSpec,
  Job,
  JobSpec,
  JobStatus,
  LogLine,
  SavedResults,
} from './types';

/** CloudWatch Logs counts its quota by the second. */
const THROTTLED_PAUSE_MS = 1000;

export interface SubmitOptions {
  /** Calls with the same key and body start one job or group. @default a new key, which covers retries */
  readonly idempotencyKey?: string;
}

export interface UploadOptions {
  /** Called with the bytes sent so far, of all files together. */
  readonly onProgress?: (bytes: number) => void;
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

/** Talks to one plane. Its calls throw `CatherdError`; a job that fails is a result, not an error. */
export class CatherdClient {
  private readonly transport: Transport;

  constructor(private readonly options: ClientOptions) {
    this.transport = new Transport(options);
  }

  /** Uploads up to 1,000 local files of up to 5 GiB each. A spec names one as `prefix + name`. */
  async upload(
    files: readonly { name: string; path: string }[],
    { onProgress }: UploadOptions = {},
  ): Promise<{ prefix: string }> {
    const sized = await pMap(files, async (file) => ({ ...file, sizeBytes: (await stat(file.path)).size }));
    const body = { files: sized.map(({ name, sizeBytes }) => ({ name, sizeBytes })) };
    const sign = (uploadId?: string): Promise<Upload> =>
      this.transport.request(uploadSchema, 'POST', '/v1/uploads', {
        body: { ...body, uploadId },
        repeatable: true,
      });
    const upload = await sign();
    const withUrl = renewing(upload.files, async () => {
      const again = await sign(upload.uploadId);
      // An older plane would start another folder.
      return again.prefix === upload.prefix ? again.files : upload.files;
    });
    let allBytes = 0;
    const put = (file: (typeof sized)[number]): Promise<void> => {
      let counted = 0;
      const onBytes = (bytes: number): void => {
        allBytes += bytes - counted;
        counted = bytes;
        onProgress?.(allBytes);
      };
      return withUrl(file.name, ({ url }) => putFile({ ...file, url }, this.options, onBytes));
    };
    await pMap(sized, put, { concurrency: TRANSFER_CONCURRENCY });
    return { prefix: upload.prefix };
  }

  submitJob(spec: JobSpec, { idempotencyKey = randomUUID() }: SubmitOptions = {}): Promise<Job> {
    return this.transport.request(jobViewSchema, 'POST', '/v1/jobs', { body: spec, idempotencyKey });
  }

  /** Submits a job's spec again, as a new job. */
  rerunJob(id: string, { idempotencyKey = randomUUID() }: SubmitOptions = {}): Promise<Job> {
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
    return poll(() => this.getJob(id), { until, onUpdate, signal: this.options.signal });
  }

  /** The lines of all attempts and nodes. */
  async *readLogs(id: string, { follow, node, errors }: LogOptions = {}): AsyncGenerator<LogLine> {
    const { signal } = this.options;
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

  /**
   * Saves an attempt's outputs, whatever the job's status: by default those of the attempt that made the
   * model, else of the last one. Each file is checked, and none is written outside `folder`.
   */
  async downloadResults(
    id: string,
    folder: string,
    options: { attempt?: number } = {},
  ): Promise<SavedResults> {
    const saved: SavedResults = { attempt: 0, folder, files: [], skipped: [] };
    const route = pathOf('jobs', id, 'results');
    const query: { attempt?: number; cursor?: string } = { attempt: options.attempt };
    const fetchPage = (): Promise<Results> => this.transport.request(resultsSchema, 'GET', route, { query });
    do {
      const page = await fetchPage();
      // Later pages must be of the same attempt, even if the job has begun another.
      saved.attempt = query.attempt = page.attempt;
      const withUrl = renewing(page.files, async () => (await fetchPage()).files);
      const save = ({ name }: Download) => withUrl(name, (file) => saveFile(file, folder, this.options));
      const paths = await pMap(page.files, save, { concurrency: TRANSFER_CONCURRENCY });
      page.files.forEach(({ name }, i) => {
        const path = paths[i];
        if (path === undefined) saved.skipped.push(name);
        else saved.files.push(path);
        if (name === page.model) saved.model = path;
      });
      query.cursor = page.cursor;
    } while (query.cursor !== undefined);
    return saved;
  }

  submitGroup(group: GroupSpec, { idempotencyKey = randomUUID() }: SubmitOptions = {}): Promise<Group> {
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
    return poll(() => this.getGroup(id), { until, onUpdate, signal: this.options.signal });
  }
}
