import path from 'node:path';
import { parse } from 'yaml';
import { memberId } from '../../lib/core/records/group';
import { PACKAGE_ROOT } from '../../lib/local/paths';
import { shell } from '../e2e/drivers';
import { until } from '../e2e/harness';
import { useSession } from './session';

const { session, open, see, press, run, submit } = useSession();
const NARROW = { width: 390, height: 800 };

const step = (name: string, script: string, ...after: string[]) => ({
  ...shell(script),
  name,
  ...(after.length > 0 && { after }),
});
const card = (name: string | RegExp) => session.page.getByRole('region', { name });
const textOf = async (locator) => (await locator.innerText()).replace(/\s+/g, ' ').trim();
const textsOf = async (locator) =>
  (await locator.allInnerTexts()).map((text) => text.replace(/\s+/g, ' ').trim());
const boxes = () => card('Chain').locator('.chain-box');
const untilBoxes = (...expected: RegExp[]) =>
  until(
    () => textsOf(boxes()),
    (found) => found.length === expected.length && expected.every((one, i) => one.test(found[i])),
  );
const fitsItsWindow = (page = session.page as any) =>
  page.evaluate('document.documentElement.scrollWidth <= document.documentElement.clientWidth');

describe('chains', () => {
  test('a job that waits names what for, and the picture follows a cancel back to its cause', async () => {
    const { page, client } = session;
    const first = await client.submitJob(step('fetch', 'sleep 600'));
    await client.submitJob(step('north', 'true', 'fetch'));
    await client.submitJob(step('south', 'true', 'fetch'));
    const last = await client.submitJob(step('merge', 'true', 'north', 'south', 'fetch'));

    await open(`jobs/${last.id}`);
    await untilBoxes(
      /^fetch running/,
      /th queued.*After fetch$/,
      /th queued/,
      /^merge queued.*After .*north/,
    );
    expect(await textOf(page.getByRole('status').filter({ hasText: 'It starts once' }))).toMatch(
      /north queued south queued fetch running$/,
    );
    expect(await textOf(page.locator('[aria-current=step]'))).toBe('merge');
    expect(await textOf(card('Spec'))).toContain('after north, south, fetch');
    // Five links, each with a head. The one that passes over a level has two stretches.
    expect((await card('Chain').locator('path').getAttribute('d')).match(/M/g)).toHaveLength(11);

    await client.cancelJob(first.id);
    await untilBoxes(/^fetch canceled/, /failed/, /failed/, /^merge failed/);
    await see('The first cause is fetch');
    await card('Chain').getByRole('link', { name: 'fetch' }).focus();
    await page.keyboard.press('Enter');

    await page.getByRole('heading', { name: 'fetch' }).waitFor();
    await untilBoxes(/^fetch/, /th failed/, /th failed/, /^merge/);
    expect(await textOf(page.locator('[aria-current=step]'))).toBe('fetch');
  });

  test('a failure is traced through a group to its first cause, and reruns are linked both ways', async () => {
    const { page, client } = session;
    const jobs = [step('<b>read</b>', 'echo "KeyError: band"; exit 1'), step('fit', 'true', '<b>read</b>')];
    const group = await client.submitGroup({ name: 'pipeline', jobs });
    const { id } = await run(step('notify', 'true', 'pipeline'));
    await client.waitForGroup(group.id);

    await open(`jobs/${memberId(group.id, 1)}`);
    await see('KeyError: band');
    await open(`jobs/${id}`);
    await see('The first cause is <b>read</b>');
    expect(await textsOf(page.getByRole('list', { name: 'Back to the first cause' }).locator('li'))).toEqual([
      'It waited for the group pipeline done',
      'That has the job <b>read</b> failed DRIVER_FAILED',
    ]);

    const again = await client.waitForGroup((await client.rerunGroup(group.id)).id);
    await open(`jobs/${memberId(group.id, 1)}`);
    await see('It has been run again');
    await card('Summary').getByRole('link', { name: 'fit' }).click();
    await page.waitForURL(new RegExp(memberId(again.id, 1)));
    await see('rerun of');
    await card('Summary').getByRole('link', { name: 'fit' }).click();
    await page.waitForURL(new RegExp(memberId(group.id, 1)));
  });

  test('a fan-out is a few boxes that count every job, launched or not, also in a narrow window', async () => {
    const { page, client } = session;
    const tiles = Array.from({ length: 998 }, (_, i) => step(`tile-${i}`, 'true', 'prepare'));
    const jobs = [step('prepare', 'sleep 600'), ...tiles, step('mosaic', 'true', 'tile-996', 'tile-997')];
    const { id } = await client.submitGroup({ name: 'tiles', jobs, maxInFlight: 1, maxUsd: 2 });
    await page.setViewportSize(NARROW);

    await open(`groups/${id}`);
    await untilBoxes(
      /^prepare /,
      /^tile-0 and 97 more 98 queued/,
      /^900 more jobs of tiles 900 queued/,
      /^mosaic queued command, not launched/,
    );
    await card('Chain').getByText('and 97 more').press('Enter');

    await card('Chain').getByRole('link', { name: 'tile-997' }).waitFor();
    expect(await textOf(card('Spending'))).toMatch(/of a budget of 2\.00 USD: 0%/);
    expect(await fitsItsWindow()).toBe(true);
    await client.cancelGroup(id);
  });
});

test('a job over its budget shows by how much, and where it went', async () => {
  const { client } = session;
  const { id } = await client.submitJob(shell('sleep 600', { limits: { maxUsd: 0.0005 } }));
  await open(`jobs/${id}`);

  await press('See what it spent', 'link');

  await see(/About 0\.000\d+ USD of a budget of 0\.0005 USD: 1\d\d%, with 0\.000\d+ USD over/);
  await see('not a bill');
  expect(await textOf(card('Where it went'))).toMatch(/Attempt 1 OVER_BUDGET 0\.000\d+ USD/);
});

test("a command's preview is no map, and a long metric leaves room for its value", async () => {
  const { page } = session;
  const script = `echo '{"${'m'.repeat(60)}": 0.5}' > metrics.json; echo x > preview.png`;
  const { id } = await run(shell(script, { outputs: ['metrics.json', 'preview.png'] } as object));
  await page.setViewportSize(NARROW);

  await open(`jobs/${id}`);
  await card('Preview').getByText('cannot be shown as a picture').waitFor();

  expect([await card('Map').count(), await fitsItsWindow()]).toEqual([0, true]);
  expect((await card('Summary').locator('dd').first().boundingBox()).width).toBeGreaterThan(150);
});

describe('from fields to areas', () => {
  const ids = {} as Record<'samples' | 'model' | 'map' | 'areas' | 'draw' | 'split', string>;
  beforeAll(async () => {
    const { client } = session;
    const group = await submit(path.join(PACKAGE_ROOT, 'examples/fields/map.yaml'));
    [ids.samples, ids.model, ids.map, ids.areas] = [0, 1, 2, 3].map((index) => memberId(group, index));
    const assess = { map: `job:${ids.map}`, target: 'crop', draw: { points: 60, minPerClass: 5 } };
    ids.draw = (await client.submitJob({ name: 'draw', assess })).id;
    const predict = { model: `job:${ids.model}`, partPixels: 96 };
    ids.split = (await client.submitJob({ name: 'split', predict, limits: { maxUsd: 1 } })).id;
    await client.waitForGroup(group);
    for (const id of Object.values(ids)) expect((await client.waitForJob(id)).status).toBe('succeeded');
  }, 600_000);

  async function metricsOf(id: string) {
    const { files } = (await (await fetch(`${session.plane.apiUrl}/v1/jobs/${id}/results`)).json()) as any;
    return (await fetch(files.find(({ name }) => name === 'metrics.json').url)).json() as any;
  }

  test('a map shows its place in the chain, its spec by names, and its picture without the small legend', async () => {
    await open(`jobs/${ids.map}`);

    await untilBoxes(/^samples/, /^model/, /^map/, /^split/, /^areas/, /^draw/);
    expect(await textOf(card('Spec'))).toContain('model job:model');
    const picture = session.page.getByAltText('A preview of the map');
    const shapeOf = async () => picture.boundingBox().then(({ width, height }) => width / height);
    await until(shapeOf, (shape) => Math.abs(shape - 112 / 72) < 0.1);
    await press(/Explore the map/, 'link');
    await session.page.waitForURL(/\/map$/);
  });

  test("a split job's spending is that of its plan, its parts and its join", async () => {
    await open(`jobs/${ids.split}/spending`);
    await see('of a budget of 1.00 USD');

    const rows = await textsOf(card('Where it went').locator('tbody tr'));
    const sum = rows.reduce((all, row) => all + Number(/([\d.]+) USD/.exec(row)[1]), 0);
    expect(rows.map((row) => row.replace(/ [\d.]+ USD.*/, ''))).toEqual([
      'Attempt 1 (plan)',
      '2 parts',
      'Attempt 2 (join)',
    ]);
    expect(sum).toBeCloseTo((await session.client.getJob(ids.split)).usage.estimatedCostUsd, 4);
  });

  test('samples are counted by class, beside their recipe', async () => {
    await open(`jobs/${ids.samples}`);
    await press(/See the samples/, 'link');

    await see('Every field or point gave a sample');
    expect(await textsOf(card('By class').locator('tbody tr'))).toContain('maize 8 0 160');
    expect(await textOf(card('Recipe'))).toMatch(/every P1M .*ndvi: \(nir - red\).*ndvi_06/);
  });

  test("areas are drawn and listed as the job's own figures have them", async () => {
    const [largest] = (await metricsOf(ids.areas)).classes.sort((a, b) => b.areaHa - a.areaHa);
    await open(`jobs/${ids.areas}/areas`);
    await see("Producer's accuracy: how much");

    const [label, area, , margin] = (await textOf(card('By class').locator('tbody tr').first())).split(' ');
    const [bar, interval] = await Promise.all(
      ['.areas .estimated', '.areas .interval'].map((one) => session.page.locator(one).first().boundingBox()),
    );
    expect(label).toBe(largest.label);
    expect(Number(area)).toBeCloseTo(largest.areaHa, 1);
    expect(parseFloat(margin)).toBeCloseTo(largest.areaHaMargin, 1);
    expect(interval.width / bar.width).toBeCloseTo((2 * largest.areaHaMargin) / largest.areaHa, 2);
  });

  test('a draw gives its points, and the spec to run once they are labelled', async () => {
    await open(`jobs/${ids.draw}`);
    await press('Next: label the points', 'link');
    await session.page.locator('a[download]').waitFor();

    const [download] = await Promise.all([
      session.page.waitForEvent('download'),
      press('Download points.gpkg', 'link'),
    ]);

    expect(download.suggestedFilename()).toBe('points.gpkg');
    expect(parse(await session.page.getByLabel('The next spec').innerText())).toEqual({
      assess: { map: `job:${ids.map}`, target: 'crop', reference: ['points.gpkg'] },
    });
  });

  test('figures of another shape are refused, and very many are shown a few at a time, as text', async () => {
    const { page } = session;
    const metrics = await metricsOf(ids.samples);
    const classes = Array.from({ length: 50_000 }, (_, i) => ({
      ...metrics.classes[0],
      label: `<i>${i}</i>`,
    }));
    const leftOut = [{ reason: 'off the imagery', labels: 7, sampleIds: [1, 2, 3, 4, 5, 6, 7] }];
    await page.route('**/files/*', (route) => route.fulfill({ json: { ...metrics, classes, leftOut } }));

    await open(`jobs/${ids.areas}/areas`);
    await see('does not hold the figures');
    await open(`jobs/${ids.samples}/samples`);
    await see('50 of 50,000 are shown');

    expect(await textOf(card('By class').locator('tbody th').first())).toBe('<i>0</i>');
    expect(await textOf(card('Left out'))).toContain('off the imagery 7 1, 2, 3, 4, 5, …');
  });

  test.each(['samples', 'model', 'map', 'areas', 'draw'])(
    'the report of %s is dark in a dark window, fits a narrow one, and is light on paper',
    async (name) => {
      const { page } = session;
      await page.setViewportSize(NARROW);
      await page.emulateMedia({ colorScheme: 'dark' });
      await open(`jobs/${ids[name]}/report`);
      await page.frameLocator('iframe').getByRole('heading').first().waitFor();
      const [, report] = page.frames();
      const background = () => report.evaluate('getComputedStyle(document.body).backgroundColor');

      const labelHeights: number[] = await report.evaluate(
        '[...document.querySelectorAll("svg text")].map((one) => one.getBoundingClientRect().height)',
      );
      expect(labelHeights.filter((height) => height > 0 && height < 11)).toEqual([]);
      expect([await background(), await fitsItsWindow(report)]).toEqual(['rgb(18, 21, 26)', true]);
      await page.emulateMedia({ media: 'print' });
      await until(background, (colour) => colour === 'rgb(255, 255, 255)');
    },
  );
});
