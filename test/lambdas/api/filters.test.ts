import { apiApp } from '../../../lambdas/api/app';
import { createJob } from '../../../lib/app/stores/job-store';
import { newJob } from '../../../lib/core/records/job';
import { parseSpec } from '../../../lib/core/spec/spec';
import { crash, endedGroup, failure, readsWith, SPEC } from '../../support/history';
import { caller, memoryServices } from '../../support/services';

let services;
let call;
beforeEach(() => {
  services = memoryServices();
  call = caller(apiApp(services));
});

async function submit(fields, route = '/v1/jobs') {
  await services.ports.clock.sleep(1000);
  return (
    await call('POST', route, route === '/v1/jobs' ? { ...SPEC, ...fields } : { jobs: [SPEC], ...fields })
  ).body;
}

async function idsOf(route: string) {
  const ids = [];
  for (let cursor = ''; ;) {
    const { body } = await call('GET', route + cursor);
    ids.push(...(body.jobs ?? body.groups).map(({ id }) => id));
    if (!body.cursor) return ids;
    cursor = `&cursor=${body.cursor}`;
  }
}

test('filters find jobs under a large group, alone and together, on pages of any size', async () => {
  const a = await submit({ name: 'crops', tags: { site: 'sinop', year: '2025', formula: 'a=b' } });
  const b = await submit({ name: 'crops', tags: { site: 'sinop', year: '2026' } });
  const c = await submit({ name: 'crops 2' });
  await services.change(b.id, failure('STALLED', 'It stalled.'));
  const group = await endedGroup(
    services.ports,
    520,
    (i) => [failure('STALLED', 'So did it.'), crash('no')][i] ?? {},
  );
  const expected = {
    'name=crops': [b.id, a.id],
    'name=crop': [],
    'name=crops&status=queued': [a.id],
    'tag=site=sinop': [b.id, a.id],
    'tag=site=sinop&tag=year=2025': [a.id],
    'tag=formula%3Da%3Db': [a.id],
    'standalone=true': [c.id, b.id, a.id],
    'standalone=true&status=failed': [b.id],
    'standalone=true&status=succeeded': [],
    'code=STALLED': [`${group.id}-000000`, b.id],
    'code=STALLED&standalone=true': [b.id],
    [`code=STALLED&group=${group.id}`]: [`${group.id}-000000`],
    [`standalone=true&since=${b.createdAt}`]: [c.id, b.id],
  };

  for (const limit of [1, 100])
    for (const [query, ids] of Object.entries(expected))
      expect([query, await idsOf(`/v1/jobs?limit=${limit}&${query}`)]).toEqual([query, ids]);
});

test('groups are listed newest first, and by name, tag and age', async () => {
  const a = await submit({ name: 'tiles', tags: { site: 'sinop' } }, '/v1/groups');
  const b = await submit({ name: 'tiles' }, '/v1/groups');
  const c = await submit({}, '/v1/groups');

  expect(await idsOf('/v1/groups?limit=2')).toEqual([c.id, b.id, a.id]);
  expect(await idsOf('/v1/groups?name=tiles')).toEqual([b.id, a.id]);
  expect(await idsOf('/v1/groups?tag=site=sinop')).toEqual([a.id]);
  expect(await idsOf(`/v1/groups?since=${b.createdAt}`)).toEqual([c.id, b.id]);
});

describe('a search', () => {
  const search = (text: string, more = '', route = 'jobs') =>
    idsOf(`/v1/${route}?search=${encodeURIComponent(text)}${more}`);

  test.each([
    ['Maize 2024', 'IZE 20'],
    ['Maize  2024', ' maize\u00a02024\n'],
    ['Črnomelj', 'čRN'],
    ['Črnomelj'.normalize('NFD'), 'črn'],
    ['Пшеница', 'ПШЕН'],
    ['Große Felder', 'GROSSE'],
    ['Θεσσαλία', 'ΘΕΣ'],
    ['İzmir', 'izm'],
    ['wheat (50%)', '(50%'],
    ['germany2024wheatmodel', 'Germany2024WheatModel'],
  ])('finds %j by %j', async (name, text) => {
    const [job, group] = [await submit({ name }), await submit({ name }, '/v1/groups')];
    await submit({ name: 'other' });
    await submit({}, '/v1/groups');

    expect([await search(text), await search(text, '', 'groups')]).toEqual([[job.id], [group.id]]);
  });

  test('finds ids as they are pasted, and keeps to the other filters', async () => {
    const a = await submit({ name: 'Crops north', tags: { site: 'sinop' } });
    const b = await submit({ name: 'crops south' });
    await services.change(b.id, failure('STALLED', 'It stalled.'));
    const named = (i) => ({ spec: { ...SPEC, name: `crops ${i}` } });
    const group = await endedGroup(services.ports, 12, named);
    const member = `${group.id}-000011`;
    const cases: [string, string, string[]][] = [
      ['crops', '&limit=1', [b.id, a.id]],
      ['crops', '&status=failed', [b.id]],
      ['crops', '&status=succeeded', []],
      ['crops', '&code=STALLED', [b.id]],
      ['crops', '&tag=site=sinop', [a.id]],
      ['crops', `&since=${b.createdAt}`, [b.id]],
      ['north', '&name=crops south', []],
      ['PS 11', `&group=${group.id}`, [member]],
      ['.*', '', []],
      ['j', '', []],
      [' ', '&standalone=true', [b.id, a.id]],
      [` ${a.id.toUpperCase()}\u200b\n`, '', [a.id]],
      [a.id.slice(1), '', [a.id]],
      [a.id, '&status=failed', []],
      [a.id, `&since=${b.createdAt}`, []],
      [a.id, `&group=${group.id}`, []],
      [member, '', [member]],
      [member, '&standalone=true', []],
      [group.id, '', []],
    ];

    for (const [text, more, ids] of cases)
      expect([text, more, await search(text, more)]).toEqual([text, more, ids]);
    expect(await search(`${group.id.toUpperCase()} `, '', 'groups')).toEqual([group.id]);
    expect(await search(a.id, '', 'groups')).toEqual([]);
  });

  test('tells nothing of what is hidden in a name', async () => {
    const { id } = await submit({ name: 'https://example.com/a.tif?token=swordfish' });

    expect([await search('A.TIF'), await search('sword')]).toEqual([[id], []]);
  });

  test('reaches an old job by its cursor, and by its whole id at once', async () => {
    const old = await submit({ name: 'needle' });
    await services.ports.clock.sleep(1000);
    const [spec, nowMs] = [parseSpec(SPEC), services.ports.clock.now()];
    for (let i = 0; i < 1800; i++)
      await createJob(
        services.ports,
        newJob({ id: `j${services.ports.clock.uniqueId()}`, spec, runner: true, createdAtMs: nowMs }, nowMs),
      );

    expect((await call('GET', '/v1/jobs?search=NEED')).body).toEqual({
      jobs: [],
      cursor: expect.any(String),
    });
    expect(await search('NEED')).toEqual([old.id]);
    expect((await call('GET', `/v1/jobs?search=${old.id}`)).body).toEqual({
      jobs: [expect.objectContaining({ id: old.id })],
    });
  });
});

test.each([
  ['/v1/jobs?since=yesterday', 'since: must be a date'],
  ['/v1/jobs?tag=site', 'KEY=VALUE'],
  ['/v1/groups?status=done', 'unknown key "status"'],
  ['/v1/groups?cursor=x', 'cursor'],
])('%s is refused', async (route, detail) => {
  expect(await call('GET', route)).toMatchObject({
    status: 400,
    body: { detail: expect.stringContaining(detail) },
  });
});

test('a job records who signed its request', async () => {
  const userArn = 'arn:aws:sts::123456789012:assumed-role/analyst/session';
  const event = { requestContext: { authorizer: { iam: { userArn } } } };

  const reply = await apiApp(services).request(
    '/v1/jobs',
    { method: 'POST', body: JSON.stringify(SPEC) },
    event,
  );

  expect(await reply.json()).toMatchObject({ submittedBy: userArn });
});

test('what a request reads does not grow with the number of jobs', async () => {
  const [few, many] = [await readsWith(2300), await readsWith(8400)];

  expect(many).toEqual(few);
});

describe('an upload with hashes', () => {
  const upload = async (sha256, more = {}) =>
    (
      await call('POST', '/v1/uploads', {
        files: [{ name: 'a.csv', sizeBytes: 1, sha256: sha256.repeat(64) }],
        ...more,
      })
    ).body;

  test('is known again by its contents, until half of its life is over', async () => {
    const first = await upload('a');
    services.put(first.files[0].uri.replace('s3://plane/', ''));

    const [same, other] = [await upload('a'), await upload('b')];
    await services.ports.clock.sleep(16 * 24 * 3600_000);

    expect(
      [first, same, other, await upload('a')].map(({ prefix, files }) => [
        prefix === first.prefix,
        files[0].stored,
      ]),
    ).toEqual([
      [true, undefined],
      [true, true],
      [false, undefined],
      [true, undefined],
    ]);
    expect(first.uploadId).toBeUndefined();
  });
});

test("a group's causes show no `env` value, and jobs that differ only in one have the same cause", async () => {
  const tokens = ['first-secret', 'other-secret'];
  const { id } = await endedGroup(services.ports, 2, (i) => ({
    spec: { command: { ...SPEC.command, env: { TOKEN: tokens[i] } } },
    ...crash(`ValueError: bad token ${tokens[i]}`),
  }));

  const { failures } = (await call('GET', `/v1/groups/${id}`)).body;

  expect(failures).toMatchObject([{ cause: 'ValueError: bad token [hidden]', count: 2 }]);
  expect((await call('GET', `/v1/jobs?like=${failures[0].exampleJobId}`)).body.jobs).toHaveLength(2);
});
