import type { OpenAPIHono } from '@hono/zod-openapi';
import { z } from 'zod';
import {
  type JobPage,
  jobPageSchema,
  jobViewSchema,
  type JobView,
  MAX_PAGE_JOBS,
} from '../../../lib/core/api';
import { type Job, JOB_STATUSES } from '../../../lib/core/job';
import { closedObject, Refusal } from '../../../lib/core/refusal';
import { specSchema } from '../../../lib/core/spec';
import { viewJob } from '../../../lib/core/view';
import { loadGroup } from '../../control/group-store';
import { listJobs, loadJob } from '../../control/job-store';
import { acceptJob, cancelJob } from '../../control/jobs';
import type { Plane } from '../../control/ports';
import { badCursor } from '../../http/cursor';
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

export const requireJob = async (plane: Plane, id: string): Promise<Job> =>
  (await loadJob(plane, id)) ?? notFound('job', id);

const view = (plane: Plane, job: Job): JobView => viewJob(job, plane.config.bucket, plane.clock.now());

async function pageOfJobs(plane: Plane, query: z.infer<typeof listQuery>): Promise<JobPage> {
  const group =
    query.group === undefined
      ? undefined
      : ((await loadGroup(plane, query.group)) ?? notFound('group', query.group));
  const { jobs, cursor } = await listJobs(plane, { ...query, group }).catch((error: unknown) => {
    throw error instanceof Refusal ? badCursor() : error;
  });
  const page = { jobs: jobs.map((job) => view(plane, job)), cursor };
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
    async ({ id }) => view(plane, (await cancelJob(plane, id)) ?? notFound('job', id)),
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
