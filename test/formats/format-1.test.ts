/**
 * format-1.json is a plane's table and bucket in mid-flight, as format 1 stored them. Never edit it: a release
 * that stores something else adds a file of its own, and must still open this one.
 */
import { countJobs, loadGroup } from '../../lambdas/control/group-store';
import { requestKeySchema } from '../../lambdas/control/idempotency';
import { listJobs, loadJob } from '../../lambdas/control/job-store';
import { acceptJob } from '../../lambdas/control/jobs';
import { loadSubmissions, submissionSchema } from '../../lambdas/control/submission-store';
import { sweepSchema } from '../../lambdas/control/sweep-store';
import { claimSchema, heartbeatSchema, manifestSchema, reportSchema } from '../../lib/core/documents';
import { groupSchema } from '../../lib/core/group';
import { jobSchema } from '../../lib/core/job';
import * as layout from '../../lib/core/layout';
import { movementSchema } from '../../lib/core/movement';
import { rateSchema } from '../../lib/core/rate';
import { viewJob } from '../../lib/core/view';
import { TABLE } from '../../lib/core/wiring';
import { Setting } from '../control/setting';
import stored from './format-1.json';

const ROWS = {
  job: jobSchema,
  group: groupSchema,
  batch: submissionSchema,
  key: requestKeySchema,
  rate: rateSchema,
  starts: movementSchema,
  sweep: sweepSchema,
};
const OBJECTS = {
  manifests: manifestSchema,
  claims: claimSchema,
  heartbeats: heartbeatSchema,
  reports: reportSchema,
};
const bodies = (kind: string): any[] =>
  stored.rows.filter(({ key }) => key.split('#')[0] === kind).map(({ body }) => body);

function restored(): Setting {
  const world = Setting.where(['model'], { startMs: stored.nowMs });
  world.table.restore(stored.rows, stored.counters);
  for (const [key, text] of Object.entries(stored.objects)) world.blobs.put(key, text);
  return world;
}

test.each(Object.entries(ROWS))('each %s row opens whole', (kind, schema) => {
  expect(bodies(kind)).not.toEqual([]);
  for (const body of bodies(kind)) expect(schema.parse(body)).toEqual(body);
});

test.each(Object.entries(OBJECTS))('each object under %s/ opens whole', (folder, schema) => {
  const documents = Object.entries(stored.objects).flatMap(([key, text]) =>
    key.startsWith(`${folder}/`) ? [JSON.parse(text)] : [],
  );

  expect(documents).not.toEqual([]);
  for (const document of documents) expect(schema.parse(document)).toMatchObject(document);
});

test('everything is looked for where it was put', async () => {
  const world = restored();
  const hung = bodies('job').find((job) => job.spec.name === 'hangs');
  const stalled = bodies('job').find((job) => job.spec.name === 'stalls');
  const [group] = bodies('group');

  await world.call(async (plane) => {
    expect(viewJob(await loadJob(plane, hung.id), 'plane')).toMatchObject({
      status: 'succeeded',
      attempts: [{ driver: 'reaped' }],
    });
    expect(
      (
        await acceptJob(
          plane,
          { name: 'hangs', train: { data: hung.spec.train.data } },
          { idempotencyKey: 'first' },
        )
      ).id,
    ).toBe(hung.id);
    expect((await listJobs(plane, { limit: 100 })).jobs).toHaveLength(bodies('job').length);
    expect((await listJobs(plane, { group, limit: 100 })).jobs).toHaveLength(3);
    expect(await countJobs(plane, await loadGroup(plane, group.id))).toMatchObject({ waiting: 3, queued: 1 });
    expect(
      (
        await loadSubmissions(
          plane,
          bodies('batch').map((one) => one.batchJobId),
        )
      ).size,
    ).toBe(bodies('batch').length);
  });
  expect(Object.keys(stored.objects)).toEqual(
    expect.arrayContaining([
      layout.manifestKey(bodies('batch')[0].name),
      `${layout.outputPrefix(hung.id, 1)}metrics.json`,
      ...[layout.claimKey, layout.heartbeatKey, layout.reportKey].map((keyOf) => keyOf(stalled.id, 1)),
    ]),
  );
  expect(TABLE).toEqual({
    key: 'pk',
    expiresAt: 'expiresAt',
    due: { index: 'due', partition: 'duePartition', sort: 'dueAtMs' },
    list: { index: 'list', partition: 'listPartition', sort: 'listSort' },
  });
});

test("today's functions bring its unfinished jobs to their end, even with Batch and the executions gone", async () => {
  const world = restored();

  await world.until(() => world.isQuiet);

  expect([...world.jobs()].map((job) => job.status).sort()).toEqual([
    'canceled',
    'failed',
    ...Array(6).fill('succeeded'),
  ]);
});
