import type { Context, Hono } from 'hono';
import { z } from 'zod';
import { parseOrRefuse } from '../../lib/core/spec/refusal';
import { loadJobs } from '../../lib/app/stores/job-store';
import { readBody } from '../../lib/http/body';
import { liveProgress } from '../../lib/http/progress';
import { callerOf } from './auth';
import { describe, summarize } from './describe';
import { cancel, create, jobOf, remove, start, update } from './lifecycle';
import { logEntries } from './logs';
import { LEVELS, listRecords, type OpenEoJob, ownRecord } from './records';
import { assetUrl, finished, followLink, ITEM_NAME, modelItem, RESULTS_NAME, resultsItem } from './results';
import type { OpenEoServices } from './services';

const MAX_PAGE_JOBS = 100;

const limit = z.coerce.number().int().min(1).optional();
const listQuery = z.object({ limit, cursor: z.string().optional() });
const logQuery = z.object({ limit, offset: z.string().default(''), level: z.enum(LEVELS).default('debug') });

/** In openEO, a parameter that is sent empty is one that is not sent. */
const queryOf = (c: Context): Record<string, string> =>
  Object.fromEntries(Object.entries(c.req.query()).filter(([, value]) => value !== ''));

const ownerOf = async ({ ports }: OpenEoServices, c: Context): Promise<string> =>
  (await callerOf(ports, c.req.header('authorization'))).id;

const recordOf = async (services: OpenEoServices, c: Context): Promise<OpenEoJob> =>
  ownRecord(services.ports, await ownerOf(services, c), c.req.param('job_id') ?? '');

const nextLink = (c: Context, url: string, change: Record<string, string>): object => ({
  rel: 'next',
  href: `${url}?${new URLSearchParams({ ...c.req.query(), ...change }).toString()}`,
});

export function jobRoutes(api: Hono, services: OpenEoServices): void {
  const { ports, caps, baseUrl } = services;

  api.get('/jobs', async (c) => {
    const owner = await ownerOf(services, c);
    const { limit = MAX_PAGE_JOBS, cursor } = parseOrRefuse(listQuery, queryOf(c));
    const page = await listRecords(ports, owner, { limit: Math.min(limit, MAX_PAGE_JOBS), cursor });
    const jobs = await loadJobs(
      ports,
      page.records.flatMap(({ jobId }) => jobId ?? []),
    );
    return c.json({
      jobs: page.records.map((record) => summarize(record, jobs.get(record.jobId ?? ''))),
      links: page.cursor ? [nextLink(c, `${baseUrl(c)}/jobs`, { cursor: page.cursor })] : [],
    });
  });

  api.post('/jobs', async (c) => {
    const { id } = await create(ports, caps, await ownerOf(services, c), await readBody(c.req));
    return c.body(null, 201, { location: `${baseUrl(c)}/jobs/${id}`, 'OpenEO-Identifier': id });
  });

  api.get('/jobs/:job_id', async (c) => {
    const record = await recordOf(services, c);
    const job = await jobOf(ports, record);
    return c.json(describe(record, job, job && (await liveProgress(ports, job)), ports.clock.now()));
  });

  api.patch('/jobs/:job_id', async (c) => {
    await update(ports, caps, await recordOf(services, c), await readBody(c.req));
    return c.body(null, 204);
  });

  api.delete('/jobs/:job_id', async (c) => {
    await remove(ports, await recordOf(services, c));
    return c.body(null, 204);
  });

  api.get('/jobs/:job_id/logs', async (c) => {
    const record = await recordOf(services, c);
    const asked = parseOrRefuse(logQuery, queryOf(c));
    const query = {
      ...asked,
      level: LEVELS.findLast((one) => one === asked.level || one === record.logLevel) ?? asked.level,
    };
    const job = await jobOf(ports, record);
    const { entries, more } = job
      ? await logEntries(services, record, job, query)
      : { entries: [], more: false };
    const offset = entries.at(-1)?.id ?? query.offset;
    const links = more ? [nextLink(c, `${baseUrl(c)}/jobs/${record.id}/logs`, { offset })] : [];
    return c.json({ level: query.level, logs: entries, links });
  });
}

export function resultRoutes(api: Hono, services: OpenEoServices): void {
  const { ports, caps, baseUrl } = services;

  api.post('/jobs/:job_id/results', async (c) => {
    const caller = await callerOf(ports, c.req.header('authorization'));
    await start(ports, caps, await ownRecord(ports, caller.id, c.req.param('job_id')), caller.name);
    return c.body(null, 202);
  });

  api.delete('/jobs/:job_id/results', async (c) => {
    await cancel(ports, await recordOf(services, c));
    return c.body(null, 204);
  });

  api.get('/jobs/:job_id/results', async (c) =>
    c.json(await resultsItem(services, baseUrl(c), await finished(ports, await recordOf(services, c)))),
  );

  // Hono sends HEAD here too.
  api.get('/jobs/:job_id/results/assets/:name', async (c) => {
    const { job_id: id, name } = c.req.param();
    const result = await followLink(ports, id, c.req.query());
    if (name === RESULTS_NAME) return c.json(await resultsItem(services, baseUrl(c), result));
    if (name === ITEM_NAME) return c.json(await modelItem(ports, baseUrl(c), result));
    return c.redirect(await assetUrl(services, result, name, c.req.method === 'HEAD' ? 'HEAD' : 'GET'));
  });
}
