import type { OpenAPIHono } from '@hono/zod-openapi';
import { chainAround } from '../../../lib/app/chains/walk';
import { chainSchema } from '../../../lib/core/api/chain';
import { isGroupId } from '../../../lib/core/records/ids';
import { endpoint } from '../endpoint';
import type { ApiServices } from '../ports';
import { notFound } from '../problems';

export function chainRoutes(app: OpenAPIHono, { ports }: ApiServices): void {
  endpoint(
    app,
    {
      operationId: 'getChain',
      summary: 'Get the chain around a job or a group: what it waits for, what waits for it, and so on',
      method: 'get',
      path: '/v1/chains/{id}',
      reply: chainSchema,
    },
    async ({ id }) => (await chainAround(ports, id)) ?? notFound(isGroupId(id) ? 'group' : 'job', id),
  );
}
