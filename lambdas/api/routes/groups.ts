import type { OpenAPIHono } from '@hono/zod-openapi';
import pMap from 'p-map';
import { z } from 'zod';
import { acceptGroup } from '../../../lib/app/groups/accept';
import { cancelGroup } from '../../../lib/app/groups/control';
import { leaderboardOf } from '../../../lib/app/groups/leaderboard';
import { rerunGroup } from '../../../lib/app/groups/rerun';
import { summarize } from '../../../lib/app/groups/summary';
import type { Ports } from '../../../lib/app/ports';
import { loadGroup, readCounters } from '../../../lib/app/stores/group-store';
import { rerunsOf } from '../../../lib/app/stores/rerun-store';
import { listGroups } from '../../../lib/app/stores/search';
import { MAX_LEADERS } from '../../../lib/core/api/ranking';
import {
  groupPageSchema,
  type GroupView,
  groupViewSchema,
  leaderboardSchema,
} from '../../../lib/core/api/schemas';
import { viewGroup, viewGroupWithSummary } from '../../../lib/core/api/view';
import type { Group } from '../../../lib/core/records/group';
import { isCostlyToSum, JOBS_PER_SUMMARY, MAX_SMALL_GROUP } from '../../../lib/core/records/tally';
import { groupRequestSchema, rerunRequestSchema } from '../../../lib/core/spec/group-request';
import { closedObject } from '../../../lib/core/spec/refusal';
import { endpoint } from '../endpoint';
import type { ApiServices } from '../ports';
import { notFound } from '../problems';
import { filters, flag, queryOf, rethrowBadCursor } from './filters';

const leaderboardQuery = closedObject({
  metric: z.string().min(1).optional().describe('Default: accuracy, or else rmse.'),
  direction: z
    .enum(['lowest', 'highest'])
    .optional()
    .describe("What wins. Default: told by the metric's name."),
  limit: z.coerce.number().int().min(1).max(MAX_LEADERS).default(10),
});

const requireGroup = async (ports: Ports, id: string): Promise<Group> =>
  (await loadGroup(ports, id)) ?? notFound('group', id);

const view = async (ports: Ports, group: Group): Promise<GroupView> =>
  viewGroup(group, await readCounters(ports, group));

/** With its time and cost. The groups of a page share what one request may count, and a large one that runs gets none of it. */
async function listed(ports: Ports, group: Group, groupsOnPage: number): Promise<GroupView> {
  const standing = await readCounters(ports, group);
  const brief = viewGroup(group, standing);
  const mostJobs = isCostlyToSum(brief)
    ? 0
    : Math.min(MAX_SMALL_GROUP, Math.floor(JOBS_PER_SUMMARY / groupsOnPage));
  const summary = await summarize(ports, group, standing.counts, mostJobs);
  const { endedAt, usage, uncounted } = viewGroupWithSummary(group, standing, summary);
  return { ...brief, endedAt, usage, uncounted };
}

export function groupChangeRoutes(app: OpenAPIHono, { ports }: ApiServices): void {
  const starts = { method: 'post', idempotent: true, status: 202, reply: groupViewSchema } as const;
  endpoint(
    app,
    {
      ...starts,
      operationId: 'submitGroup',
      summary: 'Submit a list, a file or a grid of jobs',
      path: '/v1/groups',
      body: groupRequestSchema,
    },
    async (call) => view(ports, await acceptGroup(ports, call.body, call)),
  );

  endpoint(
    app,
    {
      ...starts,
      operationId: 'rerunGroup',
      summary: "Submit those of a group's jobs that still fail as a new group",
      path: '/v1/groups/{id}/rerun',
      body: rerunRequestSchema,
    },
    async (call) => view(ports, await rerunGroup(ports, await requireGroup(ports, call.id), call.body, call)),
  );

  endpoint(
    app,
    {
      operationId: 'cancelGroup',
      summary: 'Cancel a group',
      method: 'post',
      path: '/v1/groups/{id}/cancel',
      reply: groupViewSchema,
    },
    async ({ id }) => view(ports, (await cancelGroup(ports, id)) ?? notFound('group', id)),
  );
}

export function groupReadRoutes(app: OpenAPIHono, { ports }: ApiServices): void {
  endpoint(
    app,
    {
      operationId: 'listGroups',
      summary: 'List groups, newest first',
      method: 'get',
      path: '/v1/groups',
      query: closedObject(filters.shape),
      reply: groupPageSchema,
    },
    async ({ query }) => {
      const { groups, cursor } = await listGroups(ports, queryOf(query)).catch(rethrowBadCursor);
      return {
        groups: await pMap(groups, (group) => listed(ports, group, groups.length), { concurrency: 16 }),
        cursor,
      };
    },
  );

  endpoint(
    app,
    {
      operationId: 'getGroup',
      summary: 'Get a group, with the sum of its ended jobs',
      method: 'get',
      path: '/v1/groups/{id}',
      query: z.object({ brief: flag.describe('Without that sum, which is cheaper to poll.') }),
      reply: groupViewSchema,
    },
    async ({ id, query }) => {
      const group = await requireGroup(ports, id);
      const standing = await readCounters(ports, group);
      if (query.brief === 'true') return viewGroup(group, standing);
      const [summary, reruns] = await Promise.all([
        summarize(ports, group, standing.counts),
        rerunsOf(ports, id),
      ]);
      return {
        ...viewGroupWithSummary(group, standing, summary),
        reruns: reruns.length > 0 ? reruns : undefined,
      };
    },
  );

  endpoint(
    app,
    {
      operationId: 'getLeaderboard',
      summary: 'Rank the succeeded jobs of a group and its reruns',
      method: 'get',
      path: '/v1/groups/{id}/leaderboard',
      query: leaderboardQuery,
      reply: leaderboardSchema,
    },
    async ({ id, query }) => leaderboardOf(ports, await requireGroup(ports, id), query),
  );
}
