/** What lies on a map: samples, reference points and parts. */
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { collect } from '../../lib/client/core/sequences';
import type { Job } from '../../lib/client/core/types';
import { PACKAGE_ROOT } from '../../lib/local/paths';
import { folderWith, start, until } from '../e2e/harness';
import { useSession } from './session';

const { session, open, see, submit } = useSession();

/**
 * 64 by 64 pixels of 0.001 degrees, from 5 E, 50 N. The west is low and the east high. Points lie on every fourth pixel:
 * forest in the west and water in the east, but for one. `torn.tif` is finer, and a block in its south-east cannot be read.
 */
const LAND = `
import numpy, rasterio
values = numpy.tile(numpy.where(numpy.arange(64) < 32, 100, 900), (64, 1)) + numpy.random.RandomState(0).randint(0, 50, (64, 64))
for name, finer in (("height.tif", 1), ("torn.tif", 32)):
    place = rasterio.Affine(0.001 / finer, 0, 5, 0, -0.001 / finer, 50)
    side = 64 * finer
    with rasterio.open(name, "w", "GTiff", side, side, 1, "EPSG:4326", place, "uint16", tiled=True, compress="deflate") as file:
        file.write(values.repeat(finer, 0).repeat(finer, 1), 1)
with rasterio.open("torn.tif") as file:
    offset = int(file.get_tag_item("BLOCK_OFFSET_6_5", "TIFF", bidx=1))
with open("torn.tif", "r+b") as file:
    file.seek(offset), file.write(bytes(20))
for name, first in (("labels.csv", 1), ("checked.csv", 3)):
    with open(name, "w") as file:
        print("longitude,latitude,cover,depth", file=file)
        for row in range(first, 64, 4):
            for column in range(first, 64, 4):
                is_odd = (row, column) == (first + 8, first + 8)
                cover = "<b>forest" if column < 32 and not is_odd else "water"
                depth = 5000 if is_odd else values[row, column]
                print(f"{5.0005 + column / 1000:.4f},{49.9995 - row / 1000:.4f},{cover},{depth}", file=file)
`;
const ODD_LABEL = [5.0095, 49.9905];
const ODD_REFERENCE = [5.0115, 49.9885];

const fit = { data: ['job:samples'], params: { iterations: 20, depth: 2, learning_rate: 0.5 } };
const JOBS = {
  samples: { sample: { at: ['labels.csv'], target: 'cover', imagery: { layers: { height: 'height.tif' } } } },
  model: { train: { ...fit, target: 'cover', validation: { folds: 2 } } },
  depths: { train: { ...fit, target: 'depth', task: 'regression', validation: { fraction: 0.5 } } },
  map: { predict: { model: 'job:model', partPixels: 32, colors: { water: '#123456' } } },
  areas: {
    assess: { map: 'job:map', reference: ['checked.csv'], target: 'cover' },
    accept: ['NOT_A_PROBABILITY_SAMPLE'],
  },
  draw: { assess: { map: 'job:map', target: 'cover', draw: { points: 40, minPerClass: 10 } } },
};
const jobs = {} as Record<keyof typeof JOBS, Job>;
let folder: string;

beforeAll(async () => {
  const imagery = { layers: { height: 'torn.tif' } };
  const torn = { at: ['labels.csv'], target: 'cover', imagery, partPixels: 1024 };
  folder = folderWith({
    'chain.json': JSON.stringify({ jobs: Object.entries(JOBS).map(([name, spec]) => ({ name, ...spec })) }),
    'torn.json': JSON.stringify({ sample: torn, limits: { attempts: 1 } }),
  });
  const python = path.join(PACKAGE_ROOT, '.venv/bin/python');
  expect(await start([python, '-c', LAND], { cwd: folder }).result).toMatchObject({ code: 0 });
  const group = await submit(path.join(folder, 'chain.json'));
  await session.client.waitForGroup(group);
  for (const job of await collect(session.client.listJobs({ group }))) jobs[job.name] = job;
  expect(Object.values(jobs).flatMap(({ error }) => error ?? [])).toEqual([]);
}, 600_000);

const legend = (title: string) =>
  session.page.getByLabel(title, { exact: true }).and(session.page.locator('div'));
const untilText = (title: string, expected: RegExp) =>
  until(
    async () => (await legend(title).innerText()).replace(/\s+/g, ' '),
    (text) => expected.test(text),
  );

/** Brings the place to the pane's middle, and the pointer there until the read-out matches. */
async function pointAt(id: string, [longitude, latitude]: number[], expected: RegExp, query = '') {
  await open(`jobs/${id}/map?at=${longitude},${latitude},4${query}`);
  const { page } = session;
  const read = async () => {
    await page.mouse.move(0, 0);
    await page.locator('.map-pane').hover();
    await page.evaluate('new Promise(requestAnimationFrame)');
    return (await legend('Under the pointer').innerText()).replace(/\s+/g, ' ');
  };
  return until(read, (text) => expected.test(text));
}

/** Answers for one of the job's files, in place of the plane. Without content, the job has no such file. */
async function standIn(name: string, content?: unknown) {
  const body = JSON.stringify(content);
  const files = body ? [{ name, sizeBytes: Buffer.byteLength(body), url: `/files/${name}` }] : [];
  await session.page.route(
    (url) => url.searchParams.get('name') === name,
    (route) => route.fulfill({ json: { attempt: 1, files } }),
  );
  await session.page.route(`**/files/${name}`, (route) => route.fulfill({ status: 206, body }));
}

async function savedPoints({ id }: Job) {
  const saved = await session.client.downloadResults(id, folderWith());
  return JSON.parse(readFileSync(path.join(saved.folder, 'map-points.json'), 'utf8'));
}

describe('samples', () => {
  test("lie on their model's map in its colours, and the one that validation got wrong can be seen alone", async () => {
    const { id } = jobs.map;
    await pointAt(id, ODD_LABEL, /Label water Validation <b>forest \(wrong\) From row 35 of samples/);
    await untilText('Samples', /water 129 \(1 wrong\) .*256 samples\. Validation got 1 wrong/);
    expect(await legend('Samples').innerHTML()).toMatch(/#123456|rgb\(18,? 52,? 86\)/);
    const beside = [ODD_LABEL[0] + 0.004, ODD_LABEL[1]];
    await pointAt(id, beside, /Validation <b>forest \(right\)/);

    await session.page.getByLabel('Only wrong').click();

    await until(() => session.page.url().includes('wrong=only'));
    await pointAt(id, ODD_LABEL, /\(wrong\)/, '&wrong=only');
    expect(await pointAt(id, beside, /latitude 5\.013/, '&wrong=only')).not.toContain('Validation');
  });

  test('are all within "All", also where only the wrong ones were asked for at first', async () => {
    await open(`jobs/${jobs.model.id}/map?wrong=only`);

    await see(/^(1|2) km$/);
  });

  test('that share a place are told of, though only the topmost can be seen', async () => {
    const points = await savedPoints(jobs.model);
    for (const name of ['longitude', 'latitude']) points[name].fill(points[name][34], 0, 3);
    await standIn('map-points.json', points);

    await pointAt(jobs.model.id, ODD_LABEL, /\(wrong\) From row 35 .* Also here 3 other samples$/);
  });

  test('of a sampling are shown without a raster, and without a verdict', async () => {
    const text = await pointAt(jobs.samples.id, ODD_LABEL, /Label water From row 35 of labels\.csv/);

    expect(text).not.toMatch(/Class|Validation/);
    await untilText('Samples', /<b>forest 127 water 129 256 samples\./);
  });

  test('of a regression show their errors, and those that were only fitted are not called right', async () => {
    const { counts, longitude, latitude, label, predicted } = await savedPoints(jobs.depths);
    const [fitted, low] = [predicted.indexOf(null), predicted.findIndex((one, i) => one && one < label[i])];

    await pointAt(jobs.depths.id, [longitude[fitted], latitude[fitted]], /Validation not scored/);
    await pointAt(jobs.depths.id, [longitude[low], latitude[low]], /Validation [\d.,]+ \([\d.,]+ too low\)/);

    await untilText('Samples', RegExp(`off by over .* ${256 - counts.scored} were not scored`));
    await see('Only the largest errors');
  });

  test('that are a million, on both sides of the antimeridian, are said to be drawn in part', async () => {
    const each = (value: (index: number) => number) => Array.from({ length: 30_000 }, (_, i) => value(i));
    const tally = { points: 500_000, scored: 500_000, wrong: 50_000 };
    await standIn('map-points.json', {
      ...(await savedPoints(jobs.model)),
      counts: { points: 1e6, located: 1e6, scored: 1e6, wrong: 100_000 },
      classes: ['east', 'west'].map((label) => ({ label, color: '#0072b2', ...tally })),
      fair: 20_000,
      longitude: each((i) => (i % 2 ? -1 : 1) * (179.999 - (i % 173) / 200)),
      latitude: each((i) => -17 + i / 30_000),
      row: null,
      label: each((i) => i % 2),
      predicted: each((i) => (i >= 18_000 ? i + 1 : i) % 2),
    });

    await open(`jobs/${jobs.model.id}/map`);

    await untilText('Samples', /1,000,000 samples.* got 100,000 wrong.* Only 20,000 are drawn/);
    await see(/^(10|20|50) km$/);
    await session.page.getByLabel('Only wrong').click();
    await untilText('Samples', /west 500,000 \(50,000 wrong\) .*Only 12,000 of those are drawn/);
  });

  test.each([
    ['left none', () => standIn('map-points.json'), /an earlier release of catherd ran the job/],
    [
      'has expired',
      () =>
        session.page.route(`**/v1/jobs/${jobs.model.id}`, (route) =>
          route.continue({ url: route.request().url().replace(/\d$/, '9') }),
        ),
      /not on this plane any more/,
    ],
    [
      'is none, as for an upload',
      () => {
        const spec = { ...jobs.map.spec, predict: { model: 's3://plane/uploads/a/model.cbm' } };
        return session.page.route(`**/v1/jobs/${jobs.map.id}`, (route) =>
          route.fulfill({ json: { ...jobs.map, spec } }),
        );
      },
      /no training on this plane made the model/,
    ],
  ])("are one plain line where the model's job %s", async (_, prepare, line) => {
    await prepare();

    await pointAt(jobs.map.id, ODD_LABEL, /Class/);

    await see(line);
    expect(await session.page.getByRole('alert').count()).toBe(0);
  });

  test('give their training a tab for the map only if they have places', async () => {
    const tab = session.page.getByRole('link', { name: 'Map', exact: true });
    await open(`jobs/${jobs.model.id}/map`);
    await untilText('Samples', /256 samples/);
    expect(await tab.count()).toBe(1);

    await standIn('map-points.json');
    await session.page.reload();

    await see('No samples are shown');
    await tab.waitFor({ state: 'detached' });
  });

  test('in a file that makes no sense are refused, and the map stays', async () => {
    await standIn('map-points.json', { ...(await savedPoints(jobs.model)), label: Array(256).fill(7) });

    await pointAt(jobs.map.id, ODD_LABEL, /Class/);

    await see('map-points.json cannot be shown');
  });
});

describe('an assessment', () => {
  test('shows its reference on the map that it assessed, and where the two differ', async () => {
    await pointAt(
      jobs.areas.id,
      ODD_REFERENCE,
      /Class .*Reference water Map <b>forest \(wrong\) From row 35/,
    );

    await untilText('Reference points', /256 points\. The map differs at 1 /);
  });

  test('gives away no class of the points that it has drawn, and asks for no file of the map', async () => {
    const { longitude, latitude } = await savedPoints(jobs.draw);
    const asked: string[] = [];
    session.page.on('request', (request) => asked.push(request.url()));

    await pointAt(jobs.draw.id, [longitude[0], latitude[0]], /Label none yet/);

    await untilText('Points to label', /40 points/);
    expect(await session.page.locator('main').innerText()).not.toMatch(/forest|water/);
    expect(asked.filter((url) => url.includes(`${jobs.map.id}/results`))).toEqual([]);
  });
});

describe('parts', () => {
  const LAST = [5.04, 49.96];

  test('of a finished map can be switched on, and lead to their jobs', async () => {
    await open(`jobs/${jobs.map.id}/map`);
    await legend('Samples').getByRole('checkbox').first().click();
    await legend('Parts').getByRole('checkbox').first().click();

    await untilText('Parts', /4 of 4 parts done/);
    await pointAt(jobs.map.id, LAST, RegExp(`Part succeeded Job ${jobs.map.partsGroupId}-000003`));
    await session.page.locator('.map-pane').click();
    await see('rows 32 to 63, columns 32 to 63');
  });

  test('show as they fail, with the way to the error', async () => {
    const { client, page } = session;
    const id = await submit(path.join(folder, 'torn.json'));
    await until(async () => (await client.getJob(id)).parts);
    await open(`jobs/${id}/map`);

    await untilText('Parts', /failed 1 .*rows 10\d\d to \d+, columns 10\d\d to \d+ failed with BAD_DATA/);
    await pointAt(id, LAST, /Part failed Job \S+ Error BAD_DATA/);
    await page.locator('.map-pane').click();
    await see(/torn\.tif is a damaged/);
  });

  test('that are 10,000, some from an earlier run, change before the eye, with no list of their records', async () => {
    const { page } = session;
    const { id } = jobs.map;
    const running = { ...jobs.map, status: 'running', prediction: undefined };
    running.parts = { ...jobs.map.parts, total: 10_000, reused: 100, endedAt: undefined };
    const square = (x: number, y: number) =>
      [0, 1, 3, 2].map((corner) => [(x + (corner & 1)) / 10, 40 + (y + (corner >> 1)) / 10]);
    const all = Array.from({ length: 10_000 }, (_, i) => square(i % 100, Math.floor(i / 100)));
    const [parts, reused] = [all.slice(0, 9900), all.slice(9900)];
    let [done, lists] = [4000, 0];
    await page.clock.install();
    await standIn('map-parts.json', { format: 1, parts, reused });
    await page.route(`**/v1/jobs/${id}`, (route) => route.fulfill({ json: running }));
    await page.route(`**/v1/jobs/${id}/parts`, (route) => {
      const statuses = parts.map((_, i) => (i < done ? 'succeeded' : i < done + 256 ? 'running' : 'queued'));
      return route.fulfill({ json: { statuses, launched: done + 256 } });
    });
    page.on('request', (request) => (lists += Number(request.url().includes('group='))));
    await pointAt(id, [5.05, 45.05], /Part waiting$/);
    await untilText(
      'Parts',
      /waiting 5,644 reused 100 succeeded 4,000 running 256 4,100 of 10,000 parts done/,
    );

    done = 5000;
    await page.clock.fastForward(15_000);

    await untilText('Parts', /5,100 of 10,000 parts done/);
    await pointAt(id, [5.05, 45.05], /Part running Job \S+-005050/);
    await pointAt(id, [5.05, 49.95], /Part done by an earlier run$/);
    expect(lists).toBe(0);
  });

  test('of a job that left no footprints are still counted', async () => {
    await standIn('map-parts.json');
    await open(`jobs/${jobs.map.id}/map`);

    await legend('Parts').getByRole('checkbox').first().click();

    await untilText('Parts', /4 of 4 parts done\. Not drawn, since their places on Earth are not known: 4/);
  });
});
