import { isUnderWay } from '../../core/records/group';
import {
  groupPageSchema,
  groupViewSchema,
  leaderboardSchema,
  jobPageSchema,
  jobViewSchema,
  logPageSchema,
  MAX_PAGE_JOBS,
  namedSchema,
} from '../../core/api/schemas';
import { isFinal } from '../../core/records/job';
import { patience, poll, pollIntervalMs } from './polling';
import { pause } from './pause';
import { pathOf, type Query, type Transport } from './transport';
import type { Group, GroupFilter, GroupSpec, Job, JobFilter, JobSpec, Leaderboard, LogLine } from './types';

/** CloudWatch Logs counts its quota by the second. */
const THROTTLED_PAUSE_MS = 1000;

export interface SubmitOptions {
  /** Calls with the same key and body start one job or group. @default a new key, which covers retries */
  readonly idempotencyKey?: string;
}

export interface RerunOptions extends SubmitOptions {
  /** The budget of the new job or group. @default as much as the first had */
  readonly maxUsd?: number;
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

export interface RankOptions {
  /** @default accuracy, or else rmse */
  readonly metric?: string;
  /** What wins. @default told by the metric's name */
  readonly direction?: Leaderboard['direction'];
  /** Up to 25. @default 10 */
  readonly limit?: number;
}

export const queryOf = ({
  search,
  status,
  group,
  name,
  since,
  code,
  like,
  standalone,
  tags = {},
}: JobFilter): Query => ({
  search,
  status,
  group,
  name,
  since,
  code,
  like,
  standalone: standalone || undefined,
  tag: Object.entries(tags).map(([key, value]) => `${key}=${value}`),
  limit: MAX_PAGE_JOBS,
});

/** A large group is summed up over several requests. It ends where one brings no gain, as while jobs keep ending. */
async function counted<T extends { uncounted?: number }>(read: () => Promise<T>): Promise<T> {
  for (let before = Infinity; ;) {
    const reply = await read();
    if (!reply.uncounted || reply.uncounted >= before) return reply;
    before = reply.uncounted;
  }
}

/** The calls that need no file system, and so work in a browser too. */
export class ApiClient {
  constructor(protected readonly transport: Transport) {}

  submitJob(spec: JobSpec, { idempotencyKey = crypto.randomUUID() }: SubmitOptions = {}): Promise<Job> {
    return this.transport.request(jobViewSchema, 'POST', '/v1/jobs', { body: spec, idempotencyKey });
  }

  /** Submits a job's spec again, as a new job. Where it waited for a job that failed, it waits for that one's rerun. */
  rerunJob(id: string, { maxUsd, idempotencyKey = crypto.randomUUID() }: RerunOptions = {}): Promise<Job> {
    const body = maxUsd === undefined ? undefined : { maxUsd };
    return this.transport.request(jobViewSchema, 'POST', pathOf('jobs', id, 'rerun'), {
      body,
      idempotencyKey,
    });
  }

  /**
   * What a name means: the newest job or group that has it. With `wanted: 'group'`, only groups count.
   * With `'job'`, a job comes before its own group of the same name.
   */
  resolveName(
    name: string,
    { wanted }: { wanted?: 'job' | 'group' } = {},
  ): Promise<{ id: string; kind: 'job' | 'group' }> {
    return this.transport.request(namedSchema, 'GET', '/v1/names', { query: { name, wanted } });
  }

  getJob(id: string): Promise<Job> {
    return this.transport.request(jobViewSchema, 'GET', pathOf('jobs', id));
  }

  /** Newest first. Pages are fetched as they are needed. */
  async *listJobs(filter: JobFilter = {}): AsyncGenerator<Job> {
    for await (const page of this.transport.pages(jobPageSchema, '/v1/jobs', queryOf(filter)))
      yield* page.jobs;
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

  /** Submits those of a group's failed jobs that no rerun has mended, as a new group. `code` and `like` narrow them down, as in a list. */
  rerunGroup(
    id: string,
    {
      code,
      like,
      maxUsd,
      idempotencyKey = crypto.randomUUID(),
    }: RerunOptions & Pick<JobFilter, 'code' | 'like'> = {},
  ): Promise<Group> {
    const options = { body: { only: 'failed', code, like, maxUsd }, idempotencyKey };
    return this.transport.request(groupViewSchema, 'POST', pathOf('groups', id, 'rerun'), options);
  }

  /** With the cost, the warnings and the failures of its ended jobs. */
  getGroup(id: string): Promise<Group> {
    return counted(() => this.transport.request(groupViewSchema, 'GET', pathOf('groups', id)));
  }

  /** Newest first. Pages are fetched as they are needed. */
  async *listGroups(filter: GroupFilter = {}): AsyncGenerator<Group> {
    for await (const page of this.transport.pages(groupPageSchema, '/v1/groups', queryOf(filter)))
      yield* page.groups;
  }

  /** The best of the succeeded jobs of a group and its reruns. */
  rankGroup(id: string, { metric, direction, limit }: RankOptions = {}): Promise<Leaderboard> {
    const [path, query] = [pathOf('groups', id, 'leaderboard'), { metric, direction, limit }];
    return counted(() => this.transport.request(leaderboardSchema, 'GET', path, { query }));
  }

  cancelGroup(id: string): Promise<Group> {
    const path = pathOf('groups', id, 'cancel');
    return this.transport.request(groupViewSchema, 'POST', path, { repeatable: true });
  }

  /** Resolves once the group is done, rejected or canceled. */
  waitForGroup(id: string, { onUpdate }: WaitOptions<Group> = {}): Promise<Group> {
    const until = (group: Group): boolean => !isUnderWay(group);
    const read = async (): Promise<Group> => {
      const query = { brief: true };
      const group = await this.transport.request(groupViewSchema, 'GET', pathOf('groups', id), { query });
      return until(group) ? this.getGroup(id) : group;
    };
    return poll(read, { until, onUpdate, signal: this.transport.options.signal });
  }
}
