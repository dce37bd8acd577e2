import { symlinkSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { MAX_SPARE_BYTES } from '../../../lib/cli/input/imagery/parcels';
import { LocalFiles } from '../../../lib/cli/input/local-files';
import { parseSpec } from '../../../lib/core/spec/spec';
import { folderWith, group, job, stubPlane } from '../../client/stub';
import { catherd } from '../catherd';

const TIFF = 'II*\0rest';
const rasters = (...names: string[]) => Object.fromEntries(names.map((name) => [name, TIFF]));
const sample = (imagery) => ({ sample: { at: ['s3://data/fields.gpkg'], imagery } });

function namesToUpload(folder: string, imagery): string[] {
  const files = new LocalFiles(folder);
  files.add(parseSpec(sample(imagery)));
  return files.files.map(({ name }) => name).sort();
}

async function submit(folder: string, spec) {
  const plane = await stubPlane({
    'POST /v1/jobs': job(),
    'POST /v1/groups': group('running', { queued: 1 }),
  });
  const file = join(folder, 'job.json');
  writeFileSync(file, JSON.stringify(spec));
  const { code, stderr } = await catherd(plane, ['submit', file]);
  expect({ code, stderr }).toMatchObject({ code: 0 });
  return { plane, body: plane.requests.at(-1).body };
}

describe('a pattern', () => {
  const files = ['scenes/*/{band}_{date}.tif'];

  test("is uploaded with the recipe's bands, its mask and their side files, and stays a pattern", async () => {
    const needed = ['a/B1_20230401.tif', 'a/B1_20230401.tfw', 'a/qa_20230401.tif', 'b [2]/B1_2024-04-01.tif'];
    const others = [
      'a/B11_20230401.tif',
      'a/B1_20230401.tif.ovr',
      'a/._B1_20230401.tif',
      'a/x/B1_20230401.tif',
    ];
    const folder = folderWith(rasters(...[...needed, ...others].map((name) => `scenes/${name}`)));
    const imagery = { files, bands: ['B1'], mask: { band: 'qa', keep: [0] }, dates: 2023 };

    const { body, plane } = await submit(folder, sample(imagery));

    expect(namesToUpload(folder, imagery)).toEqual(needed.map((name) => `scenes/${name}`).sort());
    expect(body.sample.imagery.files).toEqual(['s3://bucket/uploads/u1/scenes/*/{band}_{date}.tif']);
    expect(plane.uploaded('s3://bucket/uploads/u1/scenes/a/qa_20230401.tif')).toBe(TIFF);
  });

  test('leaves out other dates where they weigh much, and its folder then says which it has', () => {
    const folder = folderWith(rasters(...[2022, 2023, 2024].map((year) => `scenes/a/red_${year}0401.tif`)));
    truncateSync(join(folder, 'scenes/a/red_20220401.tif'), MAX_SPARE_BYTES + 1);
    const withLaterMap = new LocalFiles(folder);
    withLaterMap.borrowedDates.push(['2024-01-01', '2024-12-31']);

    withLaterMap.add(parseSpec(sample({ files, dates: 2023 })));

    expect(namesToUpload(folder, { files, dates: 2023 })).toEqual([
      'only-2023-01-01-to-2023-12-31/scenes/a/red_20230401.tif',
    ]);
    expect(withLaterMap.files.map(({ name }) => name)).toEqual([
      'only-2023-01-01-to-2024-12-31/scenes/a/red_20230401.tif',
      'only-2023-01-01-to-2024-12-31/scenes/a/red_20240401.tif',
    ]);
  });

  test('goes in several uploads where it has over 1,000 files, each scene in one', async () => {
    const names = Array.from(
      { length: 1002 },
      (_, i) => `scenes/${Math.floor(i / 2)}/${'ab'[i % 2]}_20230401.tif`,
    );
    const local = new LocalFiles(folderWith(rasters(...names)));
    const [spec, sizes] = [parseSpec(sample({ files })), []];
    local.add(spec);

    await local.upload(
      { upload: (sent) => ({ prefix: `s3://b/${sizes.push(sent.length)}/` }) } as any,
      () => {},
    );

    expect(sizes).toEqual([998, 4]);
    expect(local.uploaded(spec).sample.imagery.files).toEqual(
      [1, 2].map((i) => `s3://b/${i}/scenes/*/{band}_{date}.tif`),
    );
  });

  test('with ** ends though a link leads in a circle', () => {
    const folder = folderWith(rasters('s/red.tif', 's/a/b/red.tif'));
    symlinkSync(join(folder, 's'), join(folder, 's/a/loop'));

    expect(namesToUpload(folder, { files: ['s/**/{band}.tif'] })).toEqual(['s/a/b/red.tif', 's/red.tif']);
  });

  test.each([
    [{ bands: ['red', 'nir'], mask: { band: 'SCL', keep: [4] } }, ['B04', 'SCL', 'sr']],
    [{ bands: ['B4'] }, ['B04', 'SCL', 'sr']],
    [{ bands: ['B04'], collection: 'sentinel-2-l2a' }, ['B04', 'SCL']],
  ])('with %j leaves files out only if each band has its own', (imagery, sent) => {
    const paths = (bands) => bands.map((band) => `scenes/a/${band}_20230401.tif`);
    const folder = folderWith(rasters(...paths(['B04', 'SCL', 'sr'])));

    expect(namesToUpload(folder, { files, ...imagery })).toEqual(paths(sent));
  });

  test.each([
    [{ files: ['scenes/*/{date}.tif'] }, 'Near it are "a/B04_20230401.tif"'],
    [{ files: ['scene/*.tif'] }, 'cannot read'],
  ])('%j matches nothing, and the refusal says what there is', (imagery, message) => {
    expect(() => namesToUpload(folderWith(rasters('scenes/a/B04_20230401.tif')), imagery)).toThrow(message);
  });
});

test('a layer may be a file with its side files, a folder of tiles or a pattern', () => {
  const folder = folderWith(
    rasters('dem.tif', 'dem.tif.aux.xml', 'soil/1.tif', 'soil/notes.txt', 'rain_1.tif'),
  );

  const names = namesToUpload(folder, { layers: { a: 'dem.tif', b: 'soil', c: 'rain_*.tif' } });

  expect(names).toEqual(['dem.tif', 'dem.tif.aux.xml', 'rain_1.tif', 'soil/1.tif']);
});

describe('STAC items', () => {
  const item = (hrefs: Record<string, string>) =>
    JSON.stringify({
      type: 'Feature',
      properties: { datetime: '2023-04-01T10:00:00Z' },
      assets: Object.fromEntries(Object.entries(hrefs).map(([key, href]) => [key, { href }])),
    });

  test('go with the rasters that they name, however their hrefs are written', async () => {
    const folder = folderWith({
      ...rasters('data/red 1.tif', 'data/nir.tif', 'data/nir.tif.aux.xml', 'data/SCL.tif', 'data/blue.tif'),
      'stac/catalog.json': JSON.stringify({
        type: 'Catalog',
        links: [{ rel: 'item', href: './a/item.json' }],
      }),
      'stac/a/item.json': '',
    });
    const hrefs = {
      red: '../../data/red%201.tif',
      nir: join(folder, 'data/nir.tif'),
      scl: `file://${folder}/data/SCL.tif`,
      blue: '../../data/blue.tif',
      swir: 'https://host.example/swir.tif',
    };
    writeFileSync(join(folder, 'stac/a/item.json'), `\uFEFF${item(hrefs).replace('{', '{"nodata": NaN, ')}`);
    const imagery = { stac: ['stac/catalog.json'], bands: ['red', 'nir', 'swir'] };

    const { body, plane } = await submit(folder, sample(imagery));

    const [{ assets }] = JSON.parse(plane.uploaded(body.sample.imagery.stac[0])).features;
    const beside = (key) => plane.uploaded(`s3://bucket/uploads/u1/${assets[key].href}`);
    expect(['red', 'nir', 'scl'].map(beside)).toEqual([TIFF, TIFF, TIFF]);
    expect(assets.swir.href).toBe(hrefs.swir);
    expect(namesToUpload(folder, imagery)).toEqual([
      ...['SCL.tif', 'nir.tif', 'nir.tif.aux.xml', 'red 1.tif'].map((name) => `assets/data/${name}`),
      'items.json',
    ]);
    expect(namesToUpload(folder, { ...imagery, stac: ['stac'] })).toEqual(namesToUpload(folder, imagery));
  });

  test.each([
    ['../../private.tif', "lies outside that folder and the spec's"],
    ['../.env', 'is no GeoTIFF or JPEG 2000 file'],
  ])('never take %s along', (red, message) => {
    const folder = folderWith({
      'private.tif': TIFF,
      'p/.env': 'TOKEN=1',
      'p/stac/item.json': item({ red }),
    });

    expect(() => namesToUpload(join(folder, 'p'), { stac: ['stac'], bands: ['red'] })).toThrow(message);
  });
});
