import type { OpenAPIHono } from '@hono/zod-openapi';
import { z } from 'zod';
import { type JobPage, jobPageSchema, jobViewSchema, type JobView } from '../../../lib/core/api/schemas';
import { type Group, parseMemberId, unlaunchedOf } from '../../../lib/core/records/group';
import { type Job, JOB_STATUSES, type JobStatus } from '../../../lib/core/records/job';
import { jobRerunRequestSchema } from '../../../lib/core/spec/group-request';
import { closedObject } from '../../../lib/core/spec/refusal';
import { specSchema } from '../../../lib/core/spec/spec';
import { viewJob } from '../../../lib/core/api/view';
import { loadGroup } from '../../../lib/app/stores/group-store';
import { loadJob } from '../../../lib/app/stores/job-store';
import { listJobs } from '../../../lib/app/stores/search';
import { acceptJob, cancelJob } from '../../../lib/app/jobs/accept';
import { rerunJob } from '../../../lib/app/jobs/rerun';
import { rerunsOf } from '../../../lib/app/stores/rerun-store';
import type { Ports } from '../../../lib/app/ports';
import { errorLike } from '../../../lib/app/groups/failed-jobs';
import { activeGroups } from '../../../lib/app/groups/unlaunched';
import { HttpError } from '../../../lib/http/errors';
import { liveProgress } from '../../../lib/http/progress';
import { endpoint, MAX_ID_CHARACTERS } from '../endpoint';
import type { ApiServices } from '../ports';
import { notFound } from '../problems';
import { filters, flag, queryOf, rethrowBadCursor } from './filters';

/** Lambda's reply may have 6 MB, and escapes this JSON once more. */
const MAX_PAGE_BYTES = 2_500_000;

const listQuery = closedObject({
  status: z.enum(JOB_STATUSES).optional(),
  group: z.string().max(MAX_ID_CHARACTERS).optional(),
  code: z.string().min(1).optional().describe('Only jobs that failed with this code.'),
  like: z
    .string()
    .min(1)
    .max(MAX_ID_CHARACTERS)
    .optional()
    .describe("A job's id: only jobs that failed for the same cause."),
  standalone: flag.describe('Only jobs that are in no group.'),
  ...filters.shape,
});

/** A group's job has no record until it is launched, so for such an id the answer says what became of it. */
async function noRecord(ports: Ports, id: string): Promise<never> {
  const member = parseMemberId(id);
  const group = member && (await loadGroup(ports, member.groupId));
  const unlaunched = group && unlaunchedOf(group);
  if (!member || !group || !unlaunched || member.index < group.launched || member.index >= group.total)
    return notFound('job', id);
  const detail = {
    queued:
      `Job ${id} is queued, and has not been launched yet (${unlaunched.count} of its group's jobs have not). ` +
      'Until then it has no record, and can only be canceled with its group.',
    canceled: `Job ${id} was canceled with its group before it was launched, so it has no record.`,
    failed: `Job ${id} failed without being launched, so it has no record. ${group.error?.message}`,
  }[unlaunched.status];
  throw new HttpError(404, 'NOT_FOUND', detail);
}

export const requireJob = async (ports: Ports, id: string): Promise<Job> =>
  (await loadJob(ports, id)) ?? noRecord(ports, id);

/** What a list leaves out. Without a group, only the jobs that may yet be launched are counted. */
async function unlaunchedIn(ports: Ports, group?: Group, status?: JobStatus): Promise<JobPage['unlaunched']> {
  const wanted = status ?? (group ? undefined : 'queued');
  const groups = group
    ? [group]
    : wanted === 'queued'
      ? (await activeGroups(ports)).filter(({ partsOf }) => !partsOf)
      : [];
  const entries = groups.flatMap((one) => {
    const unlaunched = unlaunchedOf(one);
    return unlaunched && (!wanted || wanted === unlaunched.status) ? { groupId: one.id, ...unlaunched } : [];
  });
  return entries.length > 0 ? entries : undefined;
}

const view = (ports: Ports, job: Job): JobView => viewJob(job, ports.config.bucket, ports.clock.now());

async function pageOfJobs(ports: Ports, query: z.infer<typeof listQuery>): Promise<JobPage> {
  const group =
    query.group === undefined
      ? undefined
      : ((await loadGroup(ports, query.group)) ?? notFound('group', query.group));
  const { status, code, name, tag, since } = query;
  const standalone = query.standalone === 'true';
  const like = query.like === undefined ? undefined : await errorLike(ports, query.like);
  const filter = { ...queryOf(query), status, code, like, group, standalone };
  const { jobs, cursor } = await listJobs(ports, filter).catch(rethrowBadCursor);
  // A job that has not been launched has no record that a filter could be checked on.
  const isPlain =
    !standalone &&
    [query.cursor, filter.search, code, like, name, tag, since].every((one) => one === undefined);
  const unlaunched = isPlain ? await unlaunchedIn(ports, group, status) : undefined;
  const page = { jobs: jobs.map((job) => view(ports, job)), unlaunched, cursor };
  const fits = query.limit === 1 || Buffer.byteLength(JSON.stringify(page)) <= MAX_PAGE_BYTES;
  return fits ? page : pageOfJobs(ports, { ...query, limit: Math.floor(query.limit / 2) });
}

export function jobRoutes(app: OpenAPIHono, { ports }: ApiServices): void {
  const starts = { method: 'post', idempotent: true, status: 202, reply: jobViewSchema } as const;
  endpoint(
    app,
    { ...starts, operationId: 'submitJob', summary: 'Submit a job', path: '/v1/jobs', body: specSchema },
    async ({ body, idempotencyKey, submittedBy }) =>
      view(ports, await acceptJob(ports, body, { idempotencyKey, submittedBy })),
  );

  endpoint(
    app,
    {
      operationId: 'listJobs',
      summary: 'List jobs, newest first',
      method: 'get',
      path: '/v1/jobs',
      query: listQuery,
      reply: jobPageSchema,
    },
    ({ query }) => pageOfJobs(ports, query),
  );

  endpoint(
    app,
    {
      operationId: 'getJob',
      summary: 'Get a job',
      method: 'get',
      path: '/v1/jobs/{id}',
      reply: jobViewSchema,
    },
    async ({ id }) => {
      const job = await requireJob(ports, id);
      const [progress, reruns] = await Promise.all([liveProgress(ports, job), rerunsOf(ports, id)]);
      return { ...view(ports, job), progress, reruns: reruns.length > 0 ? reruns : undefined };
    },
  );

  endpoint(
    app,
    {
      operationId: 'cancelJob',
      summary: 'Cancel a job. A final one is returned unchanged',
      method: 'post',
      path: '/v1/jobs/{id}/cancel',
      reply: jobViewSchema,
    },
    async ({ id }) => view(ports, (await cancelJob(ports, id)) ?? (await noRecord(ports, id))),
  );

  endpoint(
    app,
    {
      ...starts,
      operationId: 'rerunJob',
      summary: "Submit a job's spec as a new job",
      path: '/v1/jobs/{id}/rerun',
      body: jobRerunRequestSchema,
      mayBeEmpty: true,
    },
    async (call) => view(ports, await rerunJob(ports, await requireJob(ports, call.id), call.body, call)),
  );
}
