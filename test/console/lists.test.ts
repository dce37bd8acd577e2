/** The lists, on the real API over a table in memory, which holds thousands of jobs in any state at once. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import type { Browser, Page } from 'playwright-core';
import { apiApp } from '../../lambdas/api/app';
import { saveGroup } from '../../lib/app/stores/group-store';
import { createJob } from '../../lib/app/stores/job-store';
import { newJob } from '../../lib/core/records/job';
import { parseSpec } from '../../lib/core/spec/spec';
import { until } from '../e2e/harness';
import { crash, endedGroup, SPEC } from '../support/history';
import { memoryServices } from '../support/services';
import { launchBrowser } from './browser';
import { startConsole } from './session';

let [services, app, served, posts]: any[] = [];
let browser: Browser;
let page: Page;
let faults: string[];

const server = createServer(async (request, response) => {
  const [{ method, url, headers }, body] = [request, await text(request)];
  if (method === 'POST') posts.push(JSON.parse(body));
  const reply = await app.request(url, { method, headers, body: body || undefined });
  response.writeHead(reply.status).end(await reply.text());
});

beforeAll(async () => {
  app = apiApp(memoryServices());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const apiUrl = `http://127.0.0.1:${(server.address() as any).port}`;
  [browser, served] = await Promise.all([launchBrowser(), startConsole(apiUrl)]);
});
afterAll(async () => {
  await browser?.close();
  server.close().closeAllConnections();
});
beforeEach(async () => {
  services = memoryServices({ encodesRows: false });
  [app, posts, faults] = [apiApp(services), [], []];
  page = await browser.newPage();
  page.setDefaultTimeout(60_000);
  page.on('pageerror', (error) => faults.push(error.message));
  await page.addInitScript(`localStorage.setItem('catherd-secret', '${served.secret}')`);
});
afterEach(async () => {
  await page.close();
  expect(faults).toEqual([]);
});

const open = (route = '') => page.goto(`${served.origin}/#/${route}`);
const see = (words: string | RegExp) => page.getByText(words).first().waitFor();
const press = (name: string, role: 'button' | 'link' = 'button') =>
  page.getByRole(role, { name, exact: true }).first().click();
const region = (name: string) => page.getByRole('region', { name, exact: true });
const untilNames = (expected: string[], section = 'Jobs') =>
  until(
    () => region(section).locator('tbody th a').allTextContents(),
    (found) => found.join() === expected.join(),
  );
const named = (name: string, fields = {}, spec: object = SPEC) => ({ spec: { ...spec, name }, ...fields });

/** Standalone jobs that have succeeded, each a second after the one before. */
async function addJobs(...jobs) {
  const ids: string[] = [];
  for (const { spec, ...fields } of jobs) {
    await services.ports.clock.sleep(1000);
    const [id, nowMs] = [`j${services.ports.clock.uniqueId()}`, services.ports.clock.now()];
    const job = newJob({ id, spec: parseSpec(spec), runner: true, createdAtMs: nowMs }, nowMs);
    await createJob(services.ports, {
      ...job,
      status: 'succeeded',
      endedAtMs: nowMs,
      due: undefined,
      ...fields,
    });
    ids.push(id);
  }
  return ids;
}

test('typing finds an old job behind thousands, a group, a pasted id, and the step of a chain', async () => {
  const [old] = await addJobs(named('Črnomelj maize'), ...Array(1800).fill(named('other')));
  const chain = await endedGroup(services.ports, 2, (i) => named(['samples', 'model'][i]), {
    name: 'Maize chain',
  });
  await open();

  for (const [typed, names] of [
    ['čRNO', ['Črnomelj maize']],
    ['MAIZ', ['Maize chain', 'Črnomelj maize']],
    [` ${old.toUpperCase()} `, ['Črnomelj maize']],
    ['model', ['model']],
    [chain.id.slice(0, 8), ['Maize chain']],
    [`${chain.id}-000000`, ['samples']],
  ] as [string, string[]][]) {
    await page.getByLabel('Name or id').fill(typed);
    await untilNames(names);
  }

  await page.getByLabel('Name or id').fill('nobody');
  await press('Clear the filters.', 'link');
  await press('Show more');
  expect(await page.getByLabel('Name or id').inputValue()).toBe('');
});

test('results are sorted by value, each metric by itself, beyond the rows that are shown', async () => {
  const scored = (name, metrics) => named(name, { metrics });
  await addJobs(
    ...[10.2, -3.5, 0.0002, 1200, 9.5, -0.25].map((rmse) => scored(`rmse ${rmse}`, { rmse })),
    scored('good', { accuracy: 0.9 }),
    scored('poor', { accuracy: 0.25 }),
    named('broken', crash('no')),
    ...Array(30).fill(named('plain')),
  );
  const rising = [-3.5, -0.25, 0.0002, 9.5, 10.2, 1200].map((rmse) => `rmse ${rmse}`);
  const rest = ['broken', ...Array(21).fill('plain')];
  await open();

  await press('Result');
  await untilNames(['poor', 'good', ...rising, ...rest]);
  await page.getByRole('button', { name: /^Result/ }).click();
  await untilNames(['good', 'poor', ...rising.toReversed(), ...rest]);
  expect(await region('Jobs').locator('tbody tr').first().innerText()).toContain('accuracy 0.9000');
});

test("each kind of job has a result, and a group's row its time and cost", async () => {
  const [tif, gpkg] = ['s3://data/a.tif', 's3://data/a.gpkg'];
  await addJobs(
    named(
      'a',
      { metrics: { labels: 7, samples: 1200 } },
      { sample: { at: [gpkg], imagery: { layers: { dem: tif } } } },
    ),
    named('b', { metrics: { pixels: 8064 } }, { predict: { model: 's3://data/m.cbm', rasters: [tif] } }),
    named(
      'c',
      { metrics: { accuracy: 0.9, accuracyMargin: 0.02, samples: 7 } },
      { assess: { map: tif, reference: [gpkg], target: 'crop' } },
    ),
    named('d', { metrics: { tiles: 1 } }),
  );
  await endedGroup(services.ports, 3);
  await open();
  await see('3 succeeded');

  const [group, ...results] = await page.locator('td.result').allInnerTexts();
  expect([group, ...results].map((one) => one.trim())).toEqual([
    '3 succeeded',
    'tiles 1',
    'accuracy 0.9000 ± 0.0200',
    '8,064 pixels',
    '1,200 samples',
  ]);
  expect(await page.locator('tbody tr').first().innerText()).toMatch(/1 min 0 s\s+0\.00\d+ USD/);
});

test('a leaderboard ranks each metric its own way, and no two labels of its plot are alike', async () => {
  const member = (i: number) =>
    named(
      `fit ${i}`,
      { metrics: { accuracy: 0.91231 + i / 100_000, loss: 0.5 - i / 10, trees: i } },
      {
        train: {
          data: ['s3://data/a.csv'],
          params: { learning_rate: 0.030001 + i / 1e6, custom_metric: `Precision:use_weights=${i > 0}` },
        },
      },
    );
  const { id } = await endedGroup(services.ports, 3, member);
  const scores = () => region('Leaderboard').locator('strong').allTextContents();
  await open(`groups/${id}`);
  await untilNames(['fit 2', 'fit 1', 'fit 0'], 'Leaderboard');
  expect(await scores()).toEqual(['0.91233', '0.91232', '0.91231']);
  for (const [against, ticks] of [
    ['learning_rate', 3],
    ['custom_metric', 2],
  ] as const) {
    await page.getByLabel('Plot against').selectOption(against);
    const labels = await until(
      () => region('Leaderboard').locator('svg text').allTextContents(),
      (all) => all.includes(against),
    );
    expect(new Set(labels).size).toBe(labels.length);
    expect(labels.length).toBeGreaterThanOrEqual(2 + 2 + ticks);
  }

  await page.getByLabel('Best is').selectOption('lowest');
  await untilNames(['fit 0', 'fit 1', 'fit 2'], 'Leaderboard');
  await page.getByLabel('Metric', { exact: true }).selectOption('trees');
  await see('a guess');
  expect(await scores()).toEqual(['2', '1', '0']);
  await page.getByLabel('Metric', { exact: true }).selectOption('loss');
  await until(scores, (all) => all.join() === '0.3000,0.4000,0.5000');
});

test("long labels of a plot are shown whole, and a group opens under a job's address too", async () => {
  const { id } = await endedGroup(services.ports, 2, (i) => ({ metrics: { rmse: 1e9 * (i + 1) } }));

  await open(`jobs/${id}`);

  const plot = region('Leaderboard').locator('svg');
  const [frame, label] = [await plot.boundingBox(), await plot.getByText(/^2000000000$/).boundingBox()];
  expect(label.x).toBeGreaterThanOrEqual(frame.x);
});

test('one of two causes with the same code is listed, and is rerun only after a question', async () => {
  const errors = ['OSError: no tile 1', 'KeyError: band', 'OSError: no tile 2'];
  const { id } = await endedGroup(services.ports, 4, (i) =>
    named(`tile ${i}`, errors[i] ? crash(errors[i]) : {}),
  );
  await open(`groups/${id}?search=3`);

  await press('List these', 'link');
  await untilNames(['tile 2', 'tile 0']);
  await see('Cause: OSError: no tile …');
  await page.getByRole('button', { name: 'Rerun these' }).first().dblclick();
  await see('Starts 2 jobs as a new group');
  await page.keyboard.press('Escape');
  await page.getByRole('alertdialog').waitFor({ state: 'detached' });
  expect(posts).toEqual([]);

  await press('Rerun these');
  await press('Rerun 2 jobs');
  await page.getByRole('heading', { name: '2 jobs' }).waitFor();
  expect(posts).toEqual([{ only: 'failed', like: `${id}-000000` }]);
});

test.each([
  ['queued', { phase: 'launching' }, '37 queued jobs are not launched yet'],
  ['canceled', { canceledAtMs: 1, neverLaunched: 37 }, '37 canceled jobs were never launched'],
])('a group says why its %s jobs are not listed', async (status, fields, words) => {
  const group = await endedGroup(services.ports, 3, (i) => named(`tile ${i}`));
  await saveGroup(services.ports, { ...group, version: 3, total: 40, ...(fields as object) });

  await open(`groups/${group.id}?status=${status}`);
  for (const expected of [words, 'Clear the filters']) await see(expected);
  expect(await region('Jobs').innerText()).not.toContain('Nothing matches');
  await page.getByLabel('Status').selectOption('succeeded');
  await untilNames(['tile 2', 'tile 1', 'tile 0']);
  expect(await region('Jobs').innerText()).not.toContain('launched');
});

test('ticks, rows and position outlast a filter, a visit to a job and a reload, and ticks can be cleared', async () => {
  await addJobs(...Array.from({ length: 80 }, (_, i) => named(`job ${i}.`)));
  const ticked = () => region('Ticked').locator('.chip span').allTextContents();
  await open();
  await page.getByLabel('Compare job 79.').check();
  await page.getByLabel('Name or id').fill('job 3.');
  await untilNames(['job 3.']);
  await page.getByLabel('Compare job 3.').check();
  await see('Compare 2 jobs');
  expect(await ticked()).toEqual(['job 79.', 'job 3.']);

  await page.getByLabel('Name or id').fill('');
  await press('Show more');
  await page
    .getByRole('link', { name: 'job 20.' })
    .evaluate((link: any) => link.scrollIntoView({ block: 'center' }));
  const top = await page.evaluate('scrollY');
  await press('job 20.', 'link');
  await page.getByRole('heading', { name: 'job 20.' }).waitFor();
  for (const leave of [() => page.goBack(), () => page.reload()]) {
    await leave();
    await page.getByRole('link', { name: 'job 0.' }).waitFor();
    await page.waitForFunction(`scrollY === ${top} && scrollY > 1000`);
    expect(await page.getByLabel('Compare job 3.').isChecked()).toBe(true);
  }

  await press('Untick job 79.');
  await see('Tick one more');
  await press('Clear the ticks');
  await region('Ticked').waitFor({ state: 'detached' });
  expect(await page.getByRole('checkbox', { checked: true }).count()).toBe(0);
});

test('two maps of one name are told apart, and lead to each other', async () => {
  const artifact = { attempt: 1, key: 'outputs/x/1/prediction.tif', sizeBytes: 1 };
  const map = named(
    'map',
    { artifact },
    { predict: { model: 's3://data/m.cbm', rasters: ['s3://data/a.tif'] } },
  );
  const [a, b] = await addJobs(map, map);

  await open(`compare?jobs=${a},${b}`);

  const link = page.getByRole('link', { name: 'See the two maps side by side' });
  expect(await link.getAttribute('href')).toBe(`#/jobs/${a}/map?with=${b}`);
  expect((await page.locator('thead th').allInnerTexts()).slice(1)).toEqual(
    [a, b].map((id) => expect.stringMatching(new RegExp(`^map\\s${id}\\s\\d{4}-.*Z$`))),
  );
});

test('the command to paste is kept up to date, as a restart changes it', async () => {
  await open();
  await see('map.yaml');

  await page.route('**/example-command', (route) => route.fulfill({ body: '"the new command"' }));

  await see('the new command');
});
