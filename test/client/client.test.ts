import { createHash, createHmac } from 'node:crypto';
import { CatherdClient } from '../../lib/client';
import { signerFor } from '../../lib/client/node/signing';
import {
  GROUP,
  group,
  GROUP_ID,
  HANG_UP,
  JOB,
  job,
  JOB_ID,
  logPage,
  problem,
  reply,
  stubPlane,
} from './stub';

jest.mock('../../lib/client/core/pause', () => ({
  pause: jest.fn(async (_ms, signal) => signal?.throwIfAborted()),
}));
const pauses = jest.requireMock('../../lib/client/core/pause').pause;
beforeEach(() => pauses.mockClear());

const SPEC = { command: { argv: ['true'] } };

async function connect(routes, options = {}) {
  const plane = await stubPlane(routes);
  return { plane, client: new CatherdClient({ url: plane.url, ...options }) };
}

async function all(items) {
  const found = [];
  for await (const item of items) found.push(item);
  return found;
}

describe('retries', () => {
  test('a submission keeps its idempotency key through lost answers and faults, and the next has a new one', async () => {
    const { plane, client } = await connect({ 'POST /v1/jobs': [HANG_UP, reply(502), reply(429), job()] });

    expect((await client.submitJob(SPEC)).id).toBe(JOB_ID);
    await client.submitJob(SPEC);

    const [first, ...others] = plane.requests.map(({ headers }) => headers['idempotency-key']);
    expect(first).toMatch(/^[\w-]{36}$/);
    expect(others).toEqual([first, first, first, expect.not.stringContaining(first)]);
  });

  test("the caller's own key is sent", async () => {
    const { plane, client } = await connect({ 'POST /v1/groups': group('validating') });
    await client.submitGroup({ jobs: [SPEC] }, { idempotencyKey: 'nightly-7' });
    expect(plane.requests[0]).toMatchObject({
      headers: { 'idempotency-key': 'nightly-7' },
      body: { jobs: [SPEC] },
    });
  });

  test('Retry-After is honoured', async () => {
    const { client } = await connect({ [`GET ${JOB}`]: [reply(503, '', { 'retry-after': '3' }), job()] });
    await client.getJob(JOB_ID);
    expect(pauses.mock.calls[0][0]).toBeGreaterThanOrEqual(3000);
  });

  test('they stop at maxAttempts', async () => {
    const { plane, client } = await connect({ [`GET ${JOB}`]: reply(500) }, { maxAttempts: 3 });
    await expect(client.getJob(JOB_ID)).rejects.toMatchObject({ code: 'UNREACHABLE', status: 500 });
    expect(plane.requests).toHaveLength(3);
  });

  test('a refusal is thrown at once, with its fields', async () => {
    const errors = [{ field: 'command.image', message: 'is unknown' }];
    const { plane, client } = await connect({ 'POST /v1/jobs': problem(400, 'BAD_SPEC', 'No.', errors) });
    await expect(client.submitJob(SPEC)).rejects.toMatchObject({
      name: 'CatherdError',
      code: 'BAD_SPEC',
      errors,
    });
    expect(plane.requests).toHaveLength(1);
  });
});

test.each([
  ['FORBIDDEN', reply(403, { message: 'User is not authorized' } as any), 'User is not authorized'],
  ['BAD_REPLY', reply(200, '<html>'), 'Is that a catherd plane'],
  ['BAD_REPLY', reply(404, 'Not Found'), 'answered 404'],
  ['BAD_REPLY', reply(302, '', { location: '/login' }), 'answered 302'],
  ['BAD_REPLY', job({ status: 'paused' }), 'at status'],
])("an answer that is not the API's is %s (%#)", async (code, answer, words) => {
  const { client } = await connect({ [`GET ${JOB}`]: answer });
  await expect(client.getJob(JOB_ID)).rejects.toMatchObject({
    code,
    message: expect.stringContaining(words),
  });
});

test("an id stays one segment, under the URL's own path", async () => {
  const plane = await stubPlane({ 'GET /api/$default/v1/jobs/a%2F..%3Fb': job() });
  const client = new CatherdClient({ url: `${plane.url}/api/$default/` });
  expect((await client.getJob('a/..?b')).id).toBe(JOB_ID);
});

test('a list follows its cursor past an empty page', async () => {
  const pages = [
    { jobs: [job({ id: 'a' })], cursor: 'x+/=' },
    { jobs: [], cursor: 'y' },
    { jobs: [job({ id: 'b' })] },
  ];
  const { plane, client } = await connect({ 'GET /v1/jobs': pages });

  expect((await all(client.listJobs({ status: 'failed' }))).map(({ id }) => id)).toEqual(['a', 'b']);
  expect(plane.requests.map(({ query }) => [query.status, query.cursor])).toEqual([
    ['failed', undefined],
    ['failed', 'x+/='],
    ['failed', 'y'],
  ]);
});

describe('waiting', () => {
  test('outlasts an outage, once the plane has answered', async () => {
    const states = [job(), HANG_UP, reply(503), HANG_UP, job({ status: 'failed' })];
    const { client } = await connect({ [`GET ${JOB}`]: states }, { maxAttempts: 1 });
    const seen = [];
    await client.waitForJob(JOB_ID, { onUpdate: ({ status }) => seen.push(status) });
    expect(seen).toEqual(['queued', 'failed']);
  });

  test('ends when a local plane has gone', async () => {
    const { plane, client } = await connect({ [`GET ${JOB}`]: job() });
    await expect(client.waitForJob(JOB_ID, { onUpdate: plane.close })).rejects.toThrow('ECONNREFUSED');
  });

  test("ends with the signal's reason", async () => {
    const stop = new AbortController();
    const { client } = await connect({ [`GET ${JOB}`]: job() }, { signal: stop.signal });
    await expect(client.waitForJob(JOB_ID, { onUpdate: () => stop.abort('enough') })).rejects.toBe('enough');
    await expect(jest.requireActual('../../lib/client/core/pause').pause(1, stop.signal)).rejects.toBe(
      'enough',
    );
  });

  test('for a group goes on through its validation', async () => {
    const { client } = await connect({
      [`GET ${GROUP}`]: ['validating', 'running', 'done'].map((s) => group(s)),
    });
    expect((await client.waitForGroup(GROUP_ID)).status).toBe('done');
  });
});

test.each([
  [false, ['a', 'b']],
  [true, ['a', 'b', 'c']],
])('logs survive throttling, and with follow=%s give %j', async (follow, texts) => {
  const pages = [
    logPage('more', ['a']),
    logPage('throttled'),
    logPage('caughtUp', ['b']),
    logPage('ended', ['c']),
  ];
  const { plane, client } = await connect({ [`GET ${JOB}/logs`]: pages });

  const lines = await all(client.readLogs(JOB_ID, { follow, node: 0, errors: true }));

  expect(lines.map(({ text }) => text)).toEqual(texts);
  expect(plane.requests[1].query).toEqual({ cursor: 'after a', node: '0', errors: 'true' });
});

describe('signing', () => {
  const credentials = { accessKeyId: 'test', secretAccessKey: 'secret', sessionToken: 'token' };

  /** Signature Version 4 from its specification, over the request as the server received it. */
  function signatureOf({ method, target, headers, bytes }, region) {
    const sha256 = (data) => createHash('sha256').update(data).digest('hex');
    const hmac = (key, data) => createHmac('sha256', key).update(data).digest();
    const names = /SignedHeaders=([^,]+)/.exec(headers.authorization)[1];
    const canonical = [
      method,
      target.pathname.split('/').map(encodeURIComponent).join('/'),
      target.search.slice(1).split('&').sort().join('&'),
      ...names.split(';').map((name) => `${name}:${headers[name]}`),
      '',
      names,
      sha256(bytes),
    ].join('\n');
    const scope = [headers['x-amz-date'].slice(0, 8), region, 'execute-api', 'aws4_request'];
    const toSign = ['AWS4-HMAC-SHA256', headers['x-amz-date'], scope.join('/'), sha256(canonical)].join('\n');
    return hmac(scope.reduce(hmac, `AWS4${credentials.secretAccessKey}`), toSign).toString('hex');
  }

  test('covers the path, the query and the body as they arrive', async () => {
    const routes = {
      'POST /v1/jobs': job(),
      'GET /v1/jobs': [{ jobs: [], cursor: 'a+b/c= d' }, { jobs: [] }],
    };
    const { plane, client } = await connect(routes, { credentials, region: 'eu-west-1' });

    await client.submitJob({ ...SPEC, name: 'maïs' });
    await all(client.listJobs({ status: 'queued' }));

    expect(plane.requests).toHaveLength(3);
    for (const request of plane.requests) {
      expect(request.headers.authorization).toContain(`Signature=${signatureOf(request, 'eu-west-1')}`);
      expect(request.headers['x-amz-security-token']).toBe('token');
    }
  });

  test('is left out on loopback', async () => {
    const { plane, client } = await connect({ [`GET ${JOB}`]: job() });
    await client.getJob(JOB_ID);
    expect(plane.requests[0].headers).not.toHaveProperty('authorization');
  });

  test("takes its region from API Gateway's host name", async () => {
    const url = new URL('https://abc123.execute-api.ap-south-1.amazonaws.com/v1/jobs');
    const headers = await signerFor(url, { url: url.href, credentials })({ method: 'GET', url, headers: {} });
    expect(headers.authorization).toContain('/ap-south-1/execute-api/aws4_request');
  });

  test('says so when there are no credentials', async () => {
    const none = () => Promise.reject(new Error('the session has expired'));
    const { plane, client } = await connect({}, { credentials: none, region: 'eu-west-1' });
    await expect(client.getJob(JOB_ID)).rejects.toMatchObject({
      code: 'NO_CREDENTIALS',
      message: expect.stringContaining('expired'),
    });
    expect(plane.requests).toEqual([]);
  });

  test.each(['http://example.org', 'http://127.0.0.1.example.org', 'ftp://localhost', 'localhost:80', ''])(
    'no client is made for %j',
    (url) =>
      expect(() => new CatherdClient({ url })).toThrow(expect.objectContaining({ code: 'BAD_OPTIONS' })),
  );
});
