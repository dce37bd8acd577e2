/** What goes into a job and what comes out. The bytes of files pass between the caller and S3. */
import type { OpenAPIHono } from '@hono/zod-openapi';
import { z } from 'zod';
import {
  inputsSchema,
  type LogPage,
  logPageSchema,
  resultsSchema,
  uploadRequestSchema,
  uploadSchema,
} from '../../../lib/core/api/schemas';
import { MAX_KEY_BYTES } from '../../../lib/core/bucket/layout';
import type { Job } from '../../../lib/core/records/job';
import { closedObject, parseOrRefuse } from '../../../lib/core/spec/refusal';
import { HttpError } from '../../../lib/http/errors';
import { readLogs } from '../../../lib/http/logs';
import { endpoint } from '../endpoint';
import type { ApiServices } from '../ports';
import { inputsOf, resultsOf } from '../downloads';
import { startUpload } from '../uploads';
import { requireJob } from './jobs';

const cursor = z.string().optional();
const logQuery = closedObject({
  cursor,
  node: z.coerce.number().int().min(0).optional().describe('Only this node.'),
  errors: z.enum(['true', 'false']).optional().describe('Only errors and their stack traces.'),
});
const resultsQuery = closedObject({
  cursor,
  name: z
    .string()
    .min(1)
    .max(MAX_KEY_BYTES)
    .optional()
    .describe('Only the file of exactly this name, if there is one.'),
  attempt: z.coerce
    .number()
    .int()
    .min(1)
    .optional()
    .describe("Default: the model's, else the last that ran."),
});

async function logsOf(services: ApiServices, job: Job, query: z.infer<typeof logQuery>): Promise<LogPage> {
  const { nodes } = job.spec.resources;
  if ((query.node ?? 0) >= nodes) {
    throw new HttpError(400, 'BAD_REQUEST', `node: this job's last node is ${nodes - 1}`);
  }
  const page = await readLogs(services, job, { ...query, errorsOnly: query.errors === 'true' });
  return { ...page, lines: page.lines.map(({ isError, ...line }) => line) };
}

export function fileRoutes(app: OpenAPIHono, services: ApiServices): void {
  const { ports } = services;
  endpoint(
    app,
    {
      operationId: 'getLogs',
      summary: 'Read the log of all attempts and nodes',
      method: 'get',
      path: '/v1/jobs/{id}/logs',
      query: logQuery,
      reply: logPageSchema,
    },
    async ({ id, query }) => logsOf(services, await requireJob(ports, id), query),
  );

  endpoint(
    app,
    {
      operationId: 'getResults',
      summary: "List an attempt's outputs, whatever the job's status",
      method: 'get',
      path: '/v1/jobs/{id}/results',
      query: resultsQuery,
      reply: resultsSchema,
    },
    async ({ id, query }) => resultsOf(services, await requireJob(ports, id), query),
  );

  endpoint(
    app,
    {
      operationId: 'getInputs',
      summary: 'Get what it takes to run a job elsewhere',
      method: 'get',
      path: '/v1/jobs/{id}/inputs',
      reply: inputsSchema,
    },
    async ({ id }) => inputsOf(services, await requireJob(ports, id)),
  );

  endpoint(
    app,
    {
      operationId: 'startUpload',
      summary: 'Get URLs to upload files to',
      method: 'post',
      path: '/v1/uploads',
      body: uploadRequestSchema,
      status: 201,
      reply: uploadSchema,
    },
    ({ body }) => startUpload(services, parseOrRefuse(uploadRequestSchema, body)),
  );
}
