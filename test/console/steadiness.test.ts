/** Slips of the hand, lost requests, long logs and long lists of files. */
import { collect } from '../../lib/client/core/sequences';
import { shell } from '../e2e/drivers';
import { until } from '../e2e/harness';
import { useSession } from './session';

const { session, open, see, press, run } = useSession();
const button = (name: string) => session.page.getByRole('button', { name, exact: true });
const focused = () => session.page.evaluate('document.activeElement.textContent');
const named = (name: string) => collect(session.client.listJobs({ name }));

/** The plane gets each request, and the page no reply. Returns the way to end that. */
async function loseReplies(url: RegExp) {
  await session.page.route(url, (route) => route.fetch().then(() => route.abort()));
  return () => session.page.unroute(url);
}

test('Cancel only asks, however it is clicked, and Escape gives the keyboard back', async () => {
  const { page, client } = session;
  const { id } = await client.submitJob(shell('sleep 600'));
  const posts = [];
  page.on('request', (request) => request.method() === 'POST' && posts.push(request.url()));
  await open(`jobs/${id}`);

  for (const width of [1280, 390]) {
    await page.setViewportSize({ width, height: 700 });
    const { x, y } = await button('Cancel').boundingBox();
    await button('Cancel').dblclick();
    await page.mouse.click(x + 9, y + 9);
    await page.getByRole('alertdialog').waitFor();
    await page.keyboard.press('Escape');
    await page.getByRole('alertdialog', { includeHidden: true }).waitFor({ state: 'detached' });
    expect(await focused()).toBe('Cancel');
  }
  for (let repeat = 0; repeat < 4; repeat++) await page.keyboard.down('Enter');
  await page.keyboard.up('Enter');
  expect([await focused(), posts]).toEqual(['Leave it', []]);

  await button('Cancel this job').dblclick();
  await button('Cancel').waitFor({ state: 'detached' });
  expect([posts.length, await page.evaluate('document.activeElement.tagName')]).toEqual([1, 'MAIN']);
});

test('a rerun whose reply is lost starts one job, and the next rerun another', async () => {
  const { page } = session;
  const { id } = await run({ ...shell('true'), name: 'once' });
  await open(`jobs/${id}/rerun`);
  const mend = await loseReplies(/\/rerun$/);
  await button('Run it unchanged').dblclick();
  await see('Not confirmed');
  await mend();
  await page.reload();
  await press('Run it unchanged');
  await page.waitForURL((url) => !url.hash.includes(id));
  expect(await named('once')).toHaveLength(2);

  await open(`jobs/${id}/rerun`);
  await press('Run it unchanged');
  await page.waitForURL((url) => !url.hash.includes(id));
  expect(await named('once')).toHaveLength(3);
});

test("a group's rerun whose reply is lost starts one group", async () => {
  const { page, client } = session;
  const { id } = await client.waitForGroup((await client.submitGroup({ jobs: [shell('exit 1')] })).id);
  await open(`groups/${id}`);
  const mend = await loseReplies(/\/rerun$/);
  await press('Rerun the failed jobs');
  await press('Rerun 1 job');
  await see('Not confirmed');
  await mend();
  await press('Rerun the failed jobs');
  await press('Rerun 1 job');
  await page.waitForURL((url) => !url.hash.includes(id));

  expect((await client.getGroup(id)).reruns).toHaveLength(1);
});

test('the editor outlasts lost checks, and calls no spec valid that the plane has refused', async () => {
  const { page } = session;
  await open(`jobs/${(await run({ ...shell('true'), name: 'draft' })).id}/rerun`);
  const editor = page.getByRole('textbox', { name: 'Spec' });
  const text = await editor.inputValue();
  let checks = 0;
  // The first two fail, and the third is never answered.
  await page.route(/drafts\/check/, (route) =>
    ++checks < 3 ? route.abort() : checks > 3 && route.continue(),
  );
  await editor.fill(`${text}after: [j${'a'.repeat(20)}]\n`);
  await see('The spec is valid');

  await press('Run the edited spec');
  await see('Refused');
  expect(await page.getByText('The spec is valid').count()).toBe(0);

  await editor.fill(text.replace('draft', 'edited'));
  const mend = await loseReplies(/\/v1\/jobs$/);
  await press('Run the edited spec');
  await see('Not confirmed');
  await mend();
  await press('Run the edited spec');
  await page.getByRole('heading', { name: 'edited' }).waitFor();
  expect(await named('edited')).toHaveLength(1);
});

describe('a log', () => {
  const line = (number: number) =>
    session.page.locator('.log p', { hasText: new RegExp(` line ${number} `) });
  const selected = () => session.page.evaluate('getSelection().getRangeAt(0).toString()');
  const scrollTo = (top: number) =>
    session.page.locator('.log').evaluate((log, to) => log.scrollTo(0, to), top);
  const withoutTimes = (text: string) => text.replace(/\d\d:\d\d:\d\d UTC /g, '');
  const numbered = (first: number, last: number) =>
    Array.from({ length: last - first + 1 }, (_, i) => `line ${first + i} end`);

  async function copied() {
    await session.page.context().grantPermissions(['clipboard-read']);
    await session.page.keyboard.press('ControlOrMeta+c');
    return withoutTimes(await session.page.evaluate('navigator.clipboard.readText()')).split('\n');
  }

  let id: string;
  beforeAll(async () => {
    const script =
      'seq -f "line %g end" 5000; printf "wide %0900d\\n" 0; while sleep 0.5; do echo more; done';
    ({ id } = await session.client.submitJob(shell(script)));
  });
  afterAll(() => session.client.cancelJob(id));
  beforeEach(async () => {
    await open(`jobs/${id}/log`);
    await see(/UTC more$/);
  });

  test('keeps its selection through scrolling and new lines, and copies all of it', async () => {
    const { page } = session;
    await scrollTo(20 * 2000);
    await line(2005).click({ position: { x: 0, y: 9 } });
    await line(2007).click({ modifiers: ['Shift'] });
    const [before, count] = [await selected(), await page.getByText(/lines, following/).innerText()];

    await scrollTo(20 * 4000);
    await line(4005).waitFor();
    await page.getByText(count).waitFor({ state: 'detached' });
    expect([await selected(), await copied()]).toEqual([before, numbered(2005, 2007)]);

    await line(4005).click({ modifiers: ['Shift'] });
    await scrollTo(0);
    expect(await copied()).toEqual(numbered(2005, 4005));
    await page.keyboard.press('ControlOrMeta+a');
    expect((await copied()).filter((text) => text.startsWith('line'))).toEqual(numbered(1, 5000));
  });

  test('wraps its lines unless told not to, and keeps its place when they change', async () => {
    const { page } = session;
    const overflows = () => page.locator('.log').evaluate((log) => log.scrollWidth > log.clientWidth);
    expect(await overflows()).toBe(false);
    await page.getByLabel('Wrap lines').click();
    await until(overflows);
    await page.getByLabel('Wrap lines').click();

    await scrollTo(20 * 3000);
    await line(3005).waitFor();
    await page.setViewportSize({ width: 190, height: 900 });
    const inSight = async () => {
      const [box, one] = [await page.locator('.log').boundingBox(), await line(3005).boundingBox()];
      return one.height > 20 && one.y > box.y && one.y < box.y + box.height;
    };
    await until(inSight);
  });
});

test('a report is found behind 500 other files, a .jpeg is shown, and a long metric fits', async () => {
  const { page } = session;
  const metric = 'm'.repeat(60);
  const script = `
    touch $(seq -f a%g.txt 510)
    echo '<h1>Last</h1>' > report.html
    echo '{"${metric}": 0.5}' > metrics.json
    python -c "from PIL import Image; Image.new('RGB', (7, 7)).save('0.jpeg')"`;
  const { id } = await run(shell(script, { outputs: ['*.txt', 'report.html', 'metrics.json', '0.jpeg'] }));

  await open(`jobs/${id}/report`);
  await page.frameLocator('iframe').getByRole('heading', { name: 'Last' }).waitFor();
  await press('Files', 'link');
  const [tab] = await Promise.all([page.context().waitForEvent('page'), press('0.jpeg', 'link')]);
  await until(() => tab.locator('img').evaluate((image: any) => image.naturalWidth === 7));
  await tab.close();

  await page.setViewportSize({ width: 390, height: 700 });
  await press('Overview', 'link');
  await see(metric);
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(390);
  expect((await page.locator('dd', { hasText: id }).first().boundingBox()).width).toBeGreaterThan(150);
});

test('what is not found is not asked for again', async () => {
  const { page } = session;
  const id = `j${'a'.repeat(20)}`;
  const asked = [];
  page.on('request', (request) => request.url().includes(`/v1/jobs/${id}`) && asked.push(request.url()));
  await page.clock.install();
  await open(`jobs/${id}`);
  await see('Not found');

  await page.clock.runFor(60_000);
  await press('Health', 'link');
  await see('Last checked');

  expect(asked).toHaveLength(1);
});
