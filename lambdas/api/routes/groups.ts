import type { OpenAPIHono } from '@hono/zod-openapi';
import { type GroupView, groupViewSchema } from '../../../lib/core/api/schemas';
import type { Group } from '../../../lib/core/records/group';
import { groupRequestSchema } from '../../../lib/core/spec/group-request';
import { viewGroup } from '../../../lib/core/api/view';
import { countJobs, loadGroup } from '../../../lib/app/stores/group-store';
import { acceptGroup, cancelGroup } from '../../../lib/app/groups/accept';
import { endpoint } from '../endpoint';
import type { ApiServices } from '../ports';
import { notFound } from '../problems';

export function groupRoutes(app: OpenAPIHono, { ports }: ApiServices): void {
  const view = async (group: Group): Promise<GroupView> => viewGroup(group, await countJobs(ports, group));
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
    async ({ body, idempotencyKey }) => view(await acceptGroup(ports, body, { idempotencyKey })),
  );

  endpoint(
    app,
    { operationId: 'getGroup', summary: 'Get a group', method: 'get', path: '/v1/groups/{id}', reply },
    async ({ id }) => view((await loadGroup(ports, id)) ?? notFound('group', id)),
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
    async ({ id }) => view((await cancelGroup(ports, id)) ?? notFound('group', id)),
  );
}
