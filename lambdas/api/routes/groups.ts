import type { OpenAPIHono } from '@hono/zod-openapi';
import { type GroupView, groupViewSchema } from '../../../lib/core/api';
import type { Group } from '../../../lib/core/group';
import { groupRequestSchema } from '../../../lib/core/group-request';
import { viewGroup } from '../../../lib/core/view';
import { countJobs, loadGroup } from '../../control/group-store';
import { acceptGroup, cancelGroup } from '../../control/groups';
import { endpoint } from '../endpoint';
import type { ApiServices } from '../ports';
import { notFound } from '../problems';

export function groupRoutes(app: OpenAPIHono, { plane }: ApiServices): void {
  const view = async (group: Group): Promise<GroupView> => viewGroup(group, await countJobs(plane, group));
  const reply = groupViewSchema;

  endpoint(
    app,
    {
      operationId: 'submitGroup',
      summary: 'Submit a list, a file or a grid of jobs',
      method: 'post',
      path: '/v1/groups',
      body: groupRequestSchema,
      idempotent: true,
      status: 202,
      reply,
    },
    async ({ body, idempotencyKey }) => view(await acceptGroup(plane, body, { idempotencyKey })),
  );

  endpoint(
    app,
    { operationId: 'getGroup', summary: 'Get a group', method: 'get', path: '/v1/groups/{id}', reply },
    async ({ id }) => view((await loadGroup(plane, id)) ?? notFound('group', id)),
  );

  endpoint(
    app,
    {
      operationId: 'cancelGroup',
      summary: 'Cancel a group',
      method: 'post',
      path: '/v1/groups/{id}/cancel',
      reply,
    },
    async ({ id }) => view((await cancelGroup(plane, id)) ?? notFound('group', id)),
  );
}
