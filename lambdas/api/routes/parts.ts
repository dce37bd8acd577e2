import type { OpenAPIHono } from '@hono/zod-openapi';
import { partStatuses } from '../../../lib/app/jobs/part-statuses';
import { loadGroup } from '../../../lib/app/stores/group-store';
import { partStatusesSchema } from '../../../lib/core/api/parts';
import { endpoint } from '../endpoint';
import type { ApiServices } from '../ports';
import { requireJob } from './jobs';

export function partRoutes(app: OpenAPIHono, { ports }: ApiServices): void {
  endpoint(
    app,
    {
      operationId: 'getParts',
      summary: "Get the status of each of a split job's parts",
      method: 'get',
      path: '/v1/jobs/{id}/parts',
      reply: partStatusesSchema,
    },
    async ({ id }) => {
      const { parts } = await requireJob(ports, id);
      const group = parts && (await loadGroup(ports, parts.groupId));
      return { statuses: group ? await partStatuses(ports, group) : [], launched: group?.launched ?? 0 };
    },
  );
}
