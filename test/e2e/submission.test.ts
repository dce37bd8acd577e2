import { randomUUID } from 'node:crypto';
import { MAX_BODY_BYTES, MAX_BODY_DEPTH } from '../../lib/core/api/schemas';
import { shell } from './drivers';
import { folderWith, sharedPlane, withOwnPlane } from './harness';

const plane = sharedPlane();

async function jobsNamed(name) {
  const ids = [];
  for await (const job of plane.client.listJobs()) if (job.name === name) ids.push(job.id);
  return ids;
}

test.concurrent('a bad spec is refused by its field, and starts nothing', async () => {
  const spec = { ...shell('true'), name: randomUUID(), limits: { atempts: 2 } };

  const reply = await plane.http('POST', '/v1/jobs', spec);
  const cli = await plane.cli(['run', 'job.json'], { cwd: folderWith({ 'job.json': JSON.stringify(spec) }) });

  expect([reply.status, reply.headers.get('content-type')]).toEqual([400, 'application/problem+json']);
  expect(reply.body.detail).toMatch(/atempts.*attempts/);
  expect(cli).toMatchObject({ code: 2, stderr: expect.stringMatching(/atempts.*attempts/) });
  expect(await jobsNamed(spec.name)).toEqual([]);
});

test.concurrent.each([
  ['too large', JSON.stringify({ name: 'x'.repeat(MAX_BODY_BYTES) }), 413, MAX_BODY_BYTES],
  ['nested too deeply', '['.repeat(100_000) + ']'.repeat(100_000), 400, MAX_BODY_DEPTH],
])('a body that is %s is refused, with the limit', async (_, body, status, limit) => {
  expect(await plane.http('POST', '/v1/jobs', body)).toMatchObject({
    status,
    body: { detail: expect.stringContaining(String(limit)) },
  });
});

test.concurrent('one Idempotency-Key gives one job that runs once, and no other spec', async () => {
  const spec = { ...shell('echo ran', { image: 'plain' }), name: randomUUID() };
  const post = (body) => plane.http('POST', '/v1/jobs', body, { 'idempotency-key': spec.name });

  const replies = await Promise.all([post(spec), post(spec)]);
  const { id } = await plane.untilStopped(replies[0].body.id);
  replies.push(await post(spec));

  expect(replies).toMatchObject(Array(3).fill({ status: 202, body: { id } }));
  expect((await post({ ...spec, name: 'another' })).status).toBe(422);
  expect([await jobsNamed(spec.name), await plane.logOf(id)]).toEqual([[id], 'ran']);
});

test('50 requests at once to a new plane are all accepted, and no job is held up', () =>
  withOwnPlane({}, async (own) => {
    const post = () => own.http('POST', '/v1/jobs', shell('true', { image: 'plain' }));

    const replies = await Promise.all(Array.from({ length: 50 }, post));

    expect(replies.map(({ status }) => status)).toEqual(Array(50).fill(202));
    // A job whose message met a throttled function would wait out the queue's visibility timeout.
    for (const { body } of replies) {
      const job = await own.untilJob(body.id, ({ endedAt }) => endedAt);
      expect(job.status).toBe('succeeded');
    }
  }));
