/**
 * Every suite checks its plane's calls against the deployed policies when it ends. This one makes sure that
 * the check sees every role, every route and every service, and that it can fail.
 */
import path from 'node:path';
import { PACKAGE_ROOT } from '../../lib/local/paths';
import { python, shell } from './drivers';
import { folderWith, sharedPlane } from './harness';
import { deniedCalls, readPolicies } from './harness/policies';

const plane = sharedPlane();
const { client } = plane;

const usedRoutes = new Set<string>();
async function call(method, route, { id = '', query = '', body = undefined } = {}) {
  usedRoutes.add(`${method} ${route}`);
  const reply = await plane.http(method, route.replace('{id}', id) + query, body);
  if (reply.status >= 300) throw new Error(`${method} ${route}: ${JSON.stringify(reply.body)}`);
  return reply.body;
}

async function trainAndFetch() {
  const name = 'north.parquet';
  const { prefix } = await client.upload([{ name, path: path.join(PACKAGE_ROOT, 'examples/crops', name) }]);
  const body = { name: 'permitted', train: { data: [prefix], target: 'crop', params: { iterations: 2 } } };
  const { id } = await call('POST', '/v1/jobs', { body });
  expect((await plane.untilStopped(id)).status).toBe('succeeded');
  for (const tail of ['', '/logs', '/results', '/parts']) await call('GET', `/v1/jobs/{id}${tail}`, { id });
  await call('GET', '/v1/names', { query: '?name=permitted' });
  await client.downloadResults(id, folderWith());
  const { uploads } = await call('GET', '/v1/jobs/{id}/inputs', { id });
  await (await fetch(uploads[0].files[0].url)).arrayBuffer();
}

async function hangAndCancel() {
  const hung = await plane.run(python('upload(model); time.sleep(600)', { limits: { exitGraceSeconds: 1 } }));
  const { id } = await call('POST', '/v1/jobs', { body: shell('echo up; exec sleep 600') });
  await plane.untilLogged(id, /^up$/m);
  await call('POST', '/v1/jobs/{id}/cancel', { id });
  const again = await call('POST', '/v1/jobs/{id}/rerun', { id });
  await client.cancelJob(again.id);
  await Promise.all([hung.id, id, again.id].map((each) => plane.untilStopped(each)));
}

async function runGroups() {
  const crash = shell('exit 1', { image: 'plain' });
  const file = path.join(folderWith({ 'jobs.jsonl': `${JSON.stringify(crash)}\n` }), 'jobs.jsonl');
  const { prefix } = await client.upload([{ name: 'jobs.jsonl', path: file }]);
  const { id } = await call('POST', '/v1/groups', { body: { source: `${prefix}jobs.jsonl` } });
  expect((await client.waitForGroup(id)).counts.failed).toBe(1);
  await call('GET', '/v1/groups');
  await call('GET', '/v1/groups/{id}', { id });
  await call('GET', '/v1/groups/{id}/leaderboard', { id });
  await call('GET', '/v1/chains/{id}', { id });
  const again = await call('POST', '/v1/groups/{id}/rerun', { id, body: { only: 'failed' } });
  await client.waitForGroup(again.id);
  await call('GET', '/v1/jobs', { query: `?group=${id}` });
  const other = await call('POST', '/v1/groups', { body: { jobs: [crash, crash], maxInFlight: 1 } });
  await call('POST', '/v1/groups/{id}/cancel', { id: other.id });
}

async function administer() {
  await call('POST', '/v1/uploads', { body: { files: [{ name: 'a', sizeBytes: 1 }] } });
  await call('GET', '/v1/doctor');
  const { id, user, password } = await call('POST', '/v1/tokens', { body: { name: 'permissions' } });
  await plane.http('GET', '/openeo/credentials/basic', undefined, {
    authorization: `Basic ${btoa(`${user}:${password}`)}`,
  });
  await call('GET', '/v1/tokens');
  await call('DELETE', '/v1/tokens/{id}', { id });
}

let policies;
beforeAll(async () => {
  await Promise.all([trainAndFetch(), hangAndCancel(), runGroups(), administer()]);
  policies = await readPolicies(plane.address.awsEndpoint);
});

test('every route of the API was called', async () => {
  const { paths } = (await plane.http('GET', '/v1/openapi.json')).body;

  const routes = Object.entries(paths).flatMap(([route, methods]) =>
    Object.keys(methods).map((method) => `${method.toUpperCase()} ${route}`),
  );

  expect([...usedRoutes].sort()).toEqual(routes.filter((route) => !route.includes('openapi')).sort());
});

test('calls of every role, and to every service, were seen', () => {
  const distinct = (values) => [...new Set(values)].sort();
  const calls = plane.calls();
  // The state machines' roles are used by the emulator itself, not through an SDK.
  const roles = Object.keys(policies).filter((role) => !role.includes('Machine'));

  expect(distinct(calls.map(({ role }) => role))).toEqual(roles.sort());
  expect(distinct(calls.map(({ action }) => action.split(':')[0]))).toEqual([
    'batch',
    'dynamodb',
    'events',
    'logs',
    's3',
    'sqs',
    'states',
  ]);
});

test('every call is allowed', () => {
  expect(deniedCalls(plane.calls(), policies)).toEqual([]);
});

const same = (a, b) => a.toLowerCase() === b.toLowerCase();

test('taking any used action from its role is noticed', () => {
  const calls = [...new Map(plane.calls().map((each) => [each.role + each.action, each])).values()];

  const unnoticed = calls.filter((each) => {
    const statements = policies[each.role].map((statement) => ({
      ...statement,
      Action: [statement.Action].flat().filter((action) => !same(action, each.action)),
    }));
    return deniedCalls([each], { [each.role]: statements }).length === 0;
  });

  expect(calls.length).toBeGreaterThan(30);
  expect(unnoticed).toEqual([]);
});

test.each([
  ['/heartbeats/*', 's3:PutObject'],
  ['/uploads/*', 's3:PutObject'],
  ['/index/due', 'dynamodb:Query'],
  [':job-definition/catherd-local-*', 'batch:SubmitJob'],
])('taking the resource %s away is noticed', (ending, action) => {
  const narrowed = JSON.parse(JSON.stringify(policies).replaceAll(`${ending}"`, '/other"'));

  const denied = deniedCalls(plane.calls(), narrowed).map((each) => each.action.toLowerCase());

  expect(denied).toContain(action.toLowerCase());
});
