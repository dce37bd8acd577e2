import type { OpenAPIHono } from '@hono/zod-openapi';
import { z } from 'zod';
import {
  type JobPage,
  jobPageSchema,
  jobViewSchema,
  type JobView,
  MAX_PAGE_JOBS,
} from '../../../lib/core/api';
import { type Group, parseMemberId, unlaunchedOf } from '../../../lib/core/group';
import { type Job, JOB_STATUSES, type JobStatus } from '../../../lib/core/job';
import { closedObject, Refusal } from '../../../lib/core/refusal';
import { specSchema } from '../../../lib/core/spec';
import { viewJob } from '../../../lib/core/view';
import { loadGroup } from '../../control/group-store';
import { listJobs, loadJob } from '../../control/job-store';
import { acceptJob, cancelJob } from '../../control/jobs';
import type { Plane } from '../../control/ports';
import { activeGroups } from '../../control/unlaunched';
import { badCursor } from '../../http/cursor';
import { HttpError } from '../../http/errors';
import { liveProgress } from '../../http/progress';
import { endpoint, MAX_ID_CHARACTERS } from '../endpoint';
import type { ApiServices } from '../ports';
import { notFound } from '../problems';

/** Lambda's reply may have 6 MB, and escapes this JSON once more. */
const MAX_PAGE_BYTES = 2_500_000;

const listQuery = closedObject({
  status: z.enum(JOB_STATUSES).optional(),
  group: z.string().max(MAX_ID_CHARACTERS).optional(),
  limit: z.coerce.number().int().min(1).max(MAX_PAGE_JOBS).default(MAX_PAGE_JOBS),
  cursor: z.string().optional(),
});

/** A group's job has no record until it is launched, so for such an id the answer says what became of it. */
async function noRecord(plane: Plane, id: string): Promise<never> {
  const member = parseMemberId(id);
  const group = member && (await loadGroup(plane, member.groupId));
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

export const requireJob = async (plane: Plane, id: string): Promise<Job> =>
  (await loadJob(plane, id)) ?? noRecord(plane, id);

/** What a list leaves out. Without a group, only the jobs that may yet be launched are counted. */
async function unlaunchedIn(plane: Plane, group?: Group, status?: JobStatus): Promise<JobPage['unlaunched']> {
  const wanted = status ?? (group ? undefined : 'queued');
  const groups = group ? [group] : wanted === 'queued' ? await activeGroups(plane) : [];
  const entries = groups.flatMap((one) => {
    const unlaunched = unlaunchedOf(one);
    return unlaunched && (!wanted || wanted === unlaunched.status) ? { groupId: one.id, ...unlaunched } : [];
  });
  return entries.length > 0 ? entries : undefined;
}

const view = (plane: Plane, job: Job): JobView => viewJob(job, plane.config.bucket, plane.clock.now());

async function pageOfJobs(plane: Plane, query: z.infer<typeof listQuery>): Promise<JobPage> {
  const group =
    query.group === undefined
      ? undefined
      : ((await loadGroup(plane, query.group)) ?? notFound('group', query.group));
  const { jobs, cursor } = await listJobs(plane, { ...query, group }).catch((error: unknown) => {
    throw error instanceof Refusal ? badCursor() : error;
  });
  const unlaunched = query.cursor === undefined ? await unlaunchedIn(plane, group, query.status) : undefined;
  const page = { jobs: jobs.map((job) => view(plane, job)), unlaunched, cursor };
  const fits = query.limit === 1 || Buffer.byteLength(JSON.stringify(page)) <= MAX_PAGE_BYTES;
  return fits ? page : pageOfJobs(plane, { ...query, limit: Math.floor(query.limit / 2) });
}

export function jobRoutes(app: OpenAPIHono, { plane }: ApiServices): void {
  const starts = { method: 'post', idempotent: true, status: 202, reply: jobViewSchema } as const;
  endpoint(
    app,
    { ...starts, operationId: 'submitJob', summary: 'Submit a job', path: '/v1/jobs', body: specSchema },
    async ({ body, idempotencyKey }) => view(plane, await acceptJob(plane, body, { idempotencyKey })),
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
    ({ query }) => pageOfJobs(plane, query),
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
      const job = await requireJob(plane, id);
      return { ...view(plane, job), progress: await liveProgress(plane, job) };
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
    async ({ id }) => view(plane, (await cancelJob(plane, id)) ?? (await noRecord(plane, id))),
  );

  endpoint(
    app,
    {
      ...starts,
      operationId: 'rerunJob',
      summary: "Submit a job's spec as a new job",
      path: '/v1/jobs/{id}/rerun',
    },
    async ({ id, idempotencyKey }) => {
      const { spec, maxMemoryMiB } = await requireJob(plane, id);
      return view(plane, await acceptJob(plane, spec, { idempotencyKey, maxMemoryMiB }));
    },
  );
}
