/**
 * format-1.json is a plane's table and bucket in mid-flight, as format 1 stored them. Never edit it: a release
 * that stores something else adds a file of its own, and must still open this one.
 */
import { countJobs, loadGroup } from '../../lib/app/stores/group-store';
import { requestKeySchema } from '../../lib/app/jobs/idempotency';
import { loadJob } from '../../lib/app/stores/job-store';
import { listGroups, listJobs } from '../../lib/app/stores/search';
import { acceptJob } from '../../lib/app/jobs/accept';
import { loadSubmissions, submissionSchema } from '../../lib/app/stores/submission-store';
import { sweepSchema } from '../../lib/app/stores/sweep-store';
import { claimSchema, heartbeatSchema, manifestSchema, reportSchema } from '../../lib/core/bucket/documents';
import { groupSchema } from '../../lib/core/records/group';
import { jobSchema } from '../../lib/core/records/job';
import * as layout from '../../lib/core/bucket/layout';
import { recentStartsSchema } from '../../lib/core/records/recent-starts';
import { rateSchema } from '../../lib/core/batch/rate';
import { viewJob } from '../../lib/core/api/view';
import { TABLE } from '../../lib/core/deployment/table';
import { Setting } from '../control/setting';
import stored from './format-1.json';

const ROWS = {
  job: jobSchema,
  group: groupSchema,
  batch: submissionSchema,
  key: requestKeySchema,
  rate: rateSchema,
  starts: recentStartsSchema,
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

  await world.call(async (ports) => {
    expect(viewJob(await loadJob(ports, hung.id), 'plane')).toMatchObject({
      status: 'succeeded',
      attempts: [{ driver: 'reaped' }],
    });
    expect(
      (
        await acceptJob(
          ports,
          { name: 'hangs', train: { data: hung.spec.train.data } },
          { idempotencyKey: 'first' },
        )
      ).id,
    ).toBe(hung.id);
    expect((await listJobs(ports, { limit: 100 })).jobs).toHaveLength(bodies('job').length);
    expect((await listJobs(ports, { group, limit: 100 })).jobs).toHaveLength(3);
    expect(await countJobs(ports, await loadGroup(ports, group.id))).toMatchObject({ waiting: 3, queued: 1 });
    expect(
      (
        await loadSubmissions(
          ports,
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

test('after one sweep its jobs and groups are found by name, by code and in the new lists', async () => {
  const world = restored();
  const [group] = bodies('group');
  const ids = (records) => records.map(({ id }) => id).sort();
  const jobsWith = (query) =>
    world.call(async (ports) => ids((await listJobs(ports, { ...query, limit: 100 })).jobs));
  const stored = (matches) => ids(bodies('job').filter(matches));
  const { code } = bodies('job').find((job) => job.error).error;

  await world.time.pass(2 * 60_000);

  expect(await jobsWith({ name: 'hangs' })).toEqual(stored((job) => job.spec.name === 'hangs'));
  expect(await jobsWith({ standalone: true })).toEqual(stored((job) => !job.group));
  expect(await jobsWith({ code })).toEqual(stored((job) => job.error?.code === code));
  expect(
    ids((await world.call((ports) => listGroups(ports, { name: group.name, limit: 100 }))).groups),
  ).toEqual([group.id]);
});
