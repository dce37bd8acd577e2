import { readFileSync, statSync } from 'node:fs';
import path from 'node:path';
import { gzipSync } from 'node:zlib';
import type { Response } from 'playwright-core';
import { PACKAGE_ROOT } from '../../lib/local/paths';
import { shell } from '../e2e/drivers';
import { folderWith, until } from '../e2e/harness';
import { useSession } from './session';

const { session, open, see, press, run } = useSession();

const [RED, GREEN, BLUE, CLEAR] = ['255,0,0,255', '0,255,0,255', '0,0,255,255', '0,0,0,0'];
const folder = folderWith();
const ids: Record<string, string> = {};
/** Of each map's odd pixel, at column 651 and row 351, by PROJ. It is blue in a red square. */
let odd: Record<string, { lonLat: number[]; own: number[] }>;

beforeAll(async () => {
  const made = await run(shell(`python '${path.join(__dirname, 'maps.py')}' '${folder}'`));
  expect(made.error).toBeUndefined();
  odd = JSON.parse(readFileSync(path.join(folder, 'odd-places.json'), 'utf8'));
  const others = 'unplaced billion endless bomb hugeBlock hugeImage noTiff badSideFiles'.split(' ');
  await Promise.all(
    [...Object.keys(odd), ...others].map(async (name) => {
      ids[name] = (await run({ name, ...shell(`cp -R '${folder}/${name}/.' .`, { outputs: ['*'] }) })).id;
    }),
  );
});

const side = (name = 'This map') => session.page.getByRole('group', { name, exact: true });
const drawn = (of = side()) => of.locator('.map-pane[aria-busy=false]').waitFor();
const positionInUrl = () =>
  new URLSearchParams(session.page.url().split('?')[1]).get('at')?.split(',').map(Number);

async function show(name: string, query: Record<string, string> = {}) {
  await open(`jobs/${ids[name]}/map?${new URLSearchParams(query)}`);
  await session.page.getByRole('heading', { level: 1, name }).waitFor();
  await drawn();
}

const onOddPixel = (name: string, metresPerDot: number) => ({
  at: [...odd[name].lonLat, metresPerDot].join(),
});

/** The colour so many dots right of and below the middle of a pane, and all the colours in it. */
function coloursOf(of = side(), right = 0, down = 0): Promise<{ at: string; all: string[] }> {
  return of.locator('.map-raster').evaluate(
    (canvas: any, [x, y]) => {
      const { width, height } = canvas;
      const dots = new Uint32Array(canvas.getContext('2d').getImageData(0, 0, width, height).data.buffer);
      const text = (dot: number) => new Uint8Array(Uint32Array.of(dot).buffer).join();
      const at = dots[((height >> 1) + y) * width + (width >> 1) + x];
      return { at: text(at), all: Array.from(new Set(dots), text).sort() };
    },
    [right, down],
  );
}

const colourAt = async (right = 0, down = 0, of = side()) => (await coloursOf(of, right, down)).at;

/** Waits until the read-out is whole. */
const readout = (of = side()): Promise<Record<string, string>> =>
  until(async () => {
    const texts = await of
      .getByRole('region', { name: 'Under the pointer' })
      .locator('dt, dd')
      .allInnerTexts();
    const pairs = texts.flatMap((text, index) => (index % 2 ? [] : [[text, texts[index + 1]]]));
    return texts.length > 0 && !texts.includes('…') && Object.fromEntries(pairs);
  });

async function pointAtMiddle(of = side()) {
  await of.getByRole('application').hover();
  return readout(of);
}

const legend = async (of = side()) =>
  (await of.getByRole('group', { name: 'Legend' }).locator('tbody tr').allInnerTexts()).map((row) =>
    row.trim().split(/\s*\t\s*/),
  );

/** The bodies of all replies from a fresh load of the page until `work` is done. */
async function fetchedBy(route: string, work: () => Promise<unknown>) {
  await session.page.goto('about:blank');
  const replies: Response[] = [];
  session.page.on('response', (reply) => replies.push(reply));
  await open(route);
  await work();
  return Promise.all(replies.map(async (reply) => ({ url: reply.url(), body: await reply.body() })));
}

test("a map shows each class in its colour and no other, with its area on the ground, and within the page's policy", async () => {
  const { page } = session;
  await page.addInitScript(
    "refused = []; addEventListener('securitypolicyviolation', (event) => refused.push(event.blockedURI))",
  );
  await page.reload();
  await show('utm');

  expect((await coloursOf()).all).toEqual([CLEAR, BLUE, GREEN, RED]);
  // On its central meridian, UTM shrinks each length to 0.9996 of itself.
  const hectares = (pixels: number) =>
    (pixels / 100 / 0.9996 ** 2).toLocaleString('en-US', { maximumFractionDigits: 1 });
  expect(await legend()).toEqual([
    ['water', hectares(280_001), '34.1%'],
    ['<img src=x>', hectares(270_000), '32.9%'],
    ['maize', hectares(269_999), '32.9%'],
  ]);
  await see('These are counted pixels');
  expect([await page.locator('main img').count(), await page.evaluate('refused')]).toEqual([0, []]);

  await press('water');
  await until(async () => !(await coloursOf()).all.includes(RED));
  await drawn();
  expect((await coloursOf()).all.filter((colour) => colour.endsWith(',255'))).toEqual([BLUE]);
});

test.each([
  // How many metres on the ground lead east and north from the odd pixel into a green square.
  ['utm', [1000, 0]],
  ['ease', [800, 0]],
  ['southUpDegrees', [0, 1100]],
  ['turnedOwnCrs', [866, 500]],
  ['old', [900, 0]],
])('the map "%s" lies where PROJ puts it, and the right way up', async (name, [east, north]) => {
  await show(name, onOddPixel(name, 0.25));
  const facts = await pointAtMiddle();
  const [lonLat, own] = [/^Longitude/, /^x, y/].map((label) =>
    Object.entries(facts)
      .find(([text]) => label.test(text))[1]
      .split(', ')
      .map(Number),
  );

  expect(facts).toMatchObject({ Class: 'water', 'Column, row': '651, 351' });
  expect(lonLat).toEqual(odd[name].lonLat.map((part) => expect.closeTo(part, 4)));
  expect(own).toEqual(odd[name].own.map((part) => expect.closeTo(part, name.endsWith('Degrees') ? 4 : -1)));
  expect([await colourAt(), await colourAt(60), (await coloursOf()).all]).toEqual([BLUE, RED, [BLUE, RED]]);
  expect(await session.page.locator('.map-scale').innerText()).toBe('20 m');

  await show(name, onOddPixel(name, 10));
  await see('1 km');
  await drawn();
  expect(await colourAt(Math.round(east / 10), -Math.round(north / 10))).toBe(GREEN);
});

test("the pointer reads the map's own pixel where an overview is drawn, and the confidence is a layer", async () => {
  // The keyboard's pointer is at the exact middle, which a mouse cannot hit where a dot spans several pixels.
  await show('utm', onOddPixel('utm', 30));
  await side().getByRole('application').press('+');
  await until(() => positionInUrl()?.[2] === 15);
  await drawn();

  expect(await readout()).toMatchObject({ Class: 'water', Confidence: '57.6%', 'Column, row': '651, 351' });
  expect(await colourAt()).toBe(RED);

  await session.page.getByLabel('Layer').selectOption('Confidence');
  await until(async () => ![RED, CLEAR].includes(await colourAt()));
  // 0.5755 lies three tenths of the way from the ramp's third colour to its fourth.
  const channels = (await colourAt()).split(',').map(Number);
  expect(channels).toEqual([204, 80, 114, 255].map((part) => expect.closeTo(part, -0.6)));
});

test('the keyboard moves the map, and its position outlasts a reload', async () => {
  await show('utm', onOddPixel('utm', 5));
  await side().getByRole('application').press('ArrowRight');
  await until(() => positionInUrl()[0] > 15);
  const moved = await readout();
  await session.page.reload();
  await drawn();

  expect(moved).toMatchObject({ Class: '<img src=x>', 'Column, row': '715, 351' });
  expect([await colourAt(), await colourAt(-128)]).toEqual([GREEN, BLUE]);
});

test('a map of estimates has a ramp, and a map on an old datum its true longitude', async () => {
  await show('estimates', onOddPixel('estimates', 0.25));
  const facts = await pointAtMiddle();

  expect(facts).toMatchObject({ yield: '0.5755', 'Column, row': '651, 351' });
  expect(await side().getByRole('group', { name: 'Legend' }).innerText()).toMatch(
    /^yield\s+≤ 0\.26\d*\s.*\s≥ 0\.83/s,
  );
  // Just past the middle of the ramp, which is 33, 145, 140.
  expect((await colourAt()).split(',').map(Number)).toEqual(
    [43, 154, 133, 255].map((part) => expect.closeTo(part, -1)),
  );
});

test('the ramp spans the estimates also where no overview holds any', async () => {
  await show('oneRow');

  expect(await side().getByRole('group', { name: 'Legend' }).innerText()).toMatch(/≤ 0\.25\s.*\s≥ 0\.8495/s);
});

test('long codes keep all their digits, and a datum that proj4 lacks lies where PROJ puts it', async () => {
  await show('longCodes', onOddPixel('longCodes', 0.25));

  expect(await pointAtMiddle()).toMatchObject({ Class: '9007199254740993', 'Column, row': '651, 351' });
  expect((await legend()).map(([label]) => label)).toEqual(['9007199254740993', '9007199254740992', '-5']);
});

test('300 classes can be searched, and have the same areas whether the job or the page measures them', async () => {
  await show('old');
  const measuredByPage = (await legend()).map(([, hectares]) => hectares);
  await show('feet', onOddPixel('feet', 1));
  await session.page.getByLabel('Find a class').fill('crop 29');
  const rows = await until(async () => (await legend()).length === 11 && legend());

  expect(rows.slice(0, 3).map(([, hectares]) => hectares)).toEqual(measuredByPage);
  // 280,001 pixels of 30 by 30 US survey feet are 2,341.2 ha on the grid, whose scale is 0.9999 there.
  expect([rows[0], await colourAt()]).toEqual([
    ['crop 299', expect.stringMatching(/^2,341\.[67]$/), '34.1%'],
    BLUE,
  ]);
});

test('a map without a coordinate system shows as it is stored, and claims no area or place', async () => {
  await show('unplaced', { at: '651.5,-351.5,0.1' });

  expect(await pointAtMiddle()).toEqual({ Class: 'water', Confidence: '57.6%', 'Column, row': '651, 351' });
  expect([await colourAt(), (await legend())[0]]).toEqual([BLUE, ['water', '280,001', '34.1%']]);
  expect(await session.page.locator('.map-scale').count()).toBe(0);
});

test('two maps of other systems, pixels and classes move together, and share colours and the pointer', async () => {
  const second = side('Second map');
  await show('utm', { ...onOddPixel('utm', 1), with: ids.inParts });
  await drawn(second);

  expect(await pointAtMiddle()).toMatchObject({ Class: 'water', 'Column, row': '651, 351' });
  // Its confidence is in a file for each part, and this is the second's.
  expect(await readout(second)).toMatchObject({
    Class: 'maize',
    Confidence: '57.6%',
    'Column, row': '651, 351',
  });
  expect(await colourAt(0, 0, second)).toBe(RED);

  await second.getByRole('application').press('ArrowUp');
  await until(() => positionInUrl()[1] > 46.001);
  // The second map is turned so that its north is up too, though its grid is 4 degrees off there.
  expect(positionInUrl()).toEqual([expect.closeTo(15, 5), expect.closeTo(46.00115, 4), expect.closeTo(1, 2)]);
  expect(await colourAt(0, 128)).toBe(BLUE);

  await show('inParts', { ...onOddPixel('inParts', 10), layer: 'Confidence' });
  const acrossTheCut = await Promise.all([-103, -102, -101, -100].map((right) => colourAt(right)));
  expect(acrossTheCut).toEqual(Array(4).fill(expect.stringMatching(/^19\d,7\d,11\d,255$/)));
});

test('a second map is chosen by its name, and shows whole if it lies far from the first', async () => {
  await show('utm');
  await press('Compare with another map');
  await session.page.getByLabel('Name or id of a map').fill('old');
  await session.page.keyboard.press('Enter');
  await press('old', 'link');
  await see('each moves by itself');
  await drawn(side('Second map'));

  expect(session.page.url()).toContain(`with=${ids.old}`);
  for (const name of ['This map', 'Second map'])
    expect((await coloursOf(side(name))).all).toEqual([CLEAR, BLUE, GREEN, RED]);
});

test('the first view of a map of a billion pixels fetches under 5 MB, and it zooms down to its pixels', async () => {
  const fetched = await fetchedBy(`jobs/${ids.billion}/map`, drawn);

  expect(statSync(path.join(folder, 'billion/prediction.tif')).size).toBeGreaterThan(50e6);
  await see('1,006,632,960 pixels');
  expect((await coloursOf()).all).toHaveLength(9);
  expect(fetched.reduce((sum, { body }) => sum + body.length, 0)).toBeLessThan(5e6);

  for (let step = 0; step < 9; step++) await press('Zoom in');
  await until(() => positionInUrl()?.[2] < 2);
  await drawn();
  const { Class } = await pointAtMiddle();
  const swatch = side().getByRole('button', { name: Class, exact: true }).locator('.map-swatch');
  const colour = await swatch.evaluate((element: any) => element.style.color.match(/\d+/g).join());
  expect((await coloursOf()).all).toContain(`${colour},255`);
});

test("the other views load under 150 KiB of script, compressed, and none of the map's", async () => {
  const fetched = await fetchedBy(`jobs/${ids.utm}`, () => see('succeeded'));
  const scripts = fetched.filter(({ url }) => url.endsWith('.js')).map(({ body }) => body);
  const licences = readFileSync(path.join(PACKAGE_ROOT, 'dist/console/app.js.LICENSES.txt'), 'utf8');

  expect(scripts.reduce((sum, body) => sum + gzipSync(body).length, 0)).toBeLessThan(150 * 1024);
  expect(['Run again', 'ol-viewport'].map((text) => scripts.some((body) => body.includes(text)))).toEqual([
    true,
    false,
  ]);
  for (const name of ['ol', 'geotiff', 'geotiff-geokeys-to-proj4', 'proj4'])
    expect(licences).toMatch(new RegExp(`^==.* ${name}(,|$)`, 'm'));
});

test('a broken or hostile file gives a message, and the page goes on', async () => {
  for (const [name, message] of Object.entries({
    noTiff: 'prediction.tif cannot be shown: it is damaged',
    endless: 'too many tags or overviews',
    bomb: 'prediction.tif cannot be shown: it is damaged',
    hugeBlock: 'its blocks are too large',
    hugeImage: 'Zoom in to see this layer',
  })) {
    await open(`jobs/${ids[name]}/map`);
    await session.page.getByRole('heading', { level: 1, name }).waitFor();
    await see(message);
  }

  await show('badSideFiles', onOddPixel('utm', 1));
  await see('classes.json cannot be shown');
  await see('item.json cannot be shown');
  expect([await colourAt(), await pointAtMiddle()]).toMatchObject([
    BLUE,
    { Class: '2', Confidence: 'cannot be read' },
  ]);
  await session.page.getByLabel('Layer').selectOption('Confidence');
  await see('confidence.vrt cannot be shown');
});

test('a file is served by range and in its sandbox, and only scripts of the build are served as such', async () => {
  const { origin, secret } = session;
  const listing = await fetch(`${origin}/api/v1/jobs/${ids.utm}/results?name=prediction.tif`, {
    headers: { authorization: `Bearer ${secret}` },
  });
  const [{ url, sizeBytes }] = ((await listing.json()) as any).files;
  const get = (range: string) => fetch(origin + url, { headers: { range } });

  const part = await get('bytes=1-2');

  expect([part.status, part.headers.get('content-range'), await part.text()]).toEqual([
    206,
    `bytes 1-2/${sizeBytes}`,
    'I*',
  ]);
  expect(part.headers.get('content-security-policy')).toMatch(/^sandbox;/);
  expect((await get(`bytes=${sizeBytes}-`)).status).toBe(416);
  for (const page of ['none.js', '..%2fapp.js', '..%2f..%2fbin%2fcatherd.js'])
    expect((await fetch(`${origin}/chunks/${page}`)).status).toBe(404);
});
