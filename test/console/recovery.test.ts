/** A `catherd local` hangs, restarts and ends under consoles that reach it in each of the three ways. */
import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import type { Browser, Page } from 'playwright-core';
import { CatherdClient } from '../../lib/client';
import { PACKAGE_ROOT } from '../../lib/local/paths';
import { shell } from '../e2e/drivers';
import { folderWith, runCli, start, startCli, until } from '../e2e/harness';
import { launchBrowser } from './browser';
import { startConsole } from './session';

const options = { cwd: folderWith(), env: { CATHERD_PLANES_DIR: folderWith() } };
const FOLDER = "Ann's jobs";

async function serve(...flags: string[]) {
  const info = path.join(folderWith(), 'info.json');
  const { child, result } = startCli(['local', '--info', info, ...flags], options);
  await until(() => existsSync(info));
  const url: string = JSON.parse(readFileSync(info, 'utf8')).apiUrl;
  const end = (signal: NodeJS.Signals) => child.kill(signal) && result;
  return { url, child, end, client: new CatherdClient({ url }) };
}

let browser: Browser;
let plane: Awaited<ReturnType<typeof serve>>;
beforeAll(async () => {
  [browser, plane] = await Promise.all([launchBrowser(), serve('--state', FOLDER)]);
});
afterAll(() => browser?.close());

async function attach(...flags: string[]) {
  const served = await startConsole(flags, options);
  const page = await (await browser.newContext()).newPage();
  page.setDefaultTimeout(120_000);
  await page.goto(served.url);
  const headers = { authorization: `Bearer ${served.secret}` };
  return {
    ...served,
    page,
    open: (route: string) => page.goto(`${served.origin}/#/${route}`),
    command: async () =>
      (await fetch(`${served.origin}/api/example-command`, { headers })).json() as Promise<string>,
    stop: () => page.close().then(() => served.child.kill('SIGINT') && served.result),
  };
}

const see = (page: Page, text: string | RegExp) => page.getByText(text).first().waitFor();
const alertsOf = (page: Page) => page.getByRole('alert').allInnerTexts();
const untilCalm = (page: Page) => page.locator('.connection .notice').waitFor({ state: 'detached' });

/** Pastes the page's command into a shell in another folder, to list jobs in place of running the example. */
async function listedBy(command: string) {
  const { code, stdout } = await start(['sh', '-c', command.replace(/ run \S+map\.yaml/, ' list')]).result;
  expect(code).toBe(0);
  return stdout;
}

test('while the plane hangs, Health says that it is checking, and nothing looks fresh', async () => {
  const { page, open, stop } = await attach('--state', FOLDER);
  await open('health');
  await see(page, 'No check has failed');

  plane.child.kill('SIGSTOP');
  try {
    await page.getByRole('button', { name: 'Check again' }).click();
    await see(page, /Last checked at \d\d:\d\d:\d\d UTC. Checking…/);
    await see(page, 'The plane is not answering');
    expect(await page.getByText('No check has failed').count()).toBe(0);
    expect(await page.evaluate("getComputedStyle(document.querySelector('.status')).filter")).toBe(
      'grayscale(1)',
    );
  } finally {
    plane.child.kill('SIGCONT');
  }

  await untilCalm(page);
  await see(page, 'No check has failed');
  await stop();
});

test('after a restart on its folder, each console goes on, with its log, its map and its links', async () => {
  const { client } = plane;
  const ended = await client.submitJob({
    name: 'kept',
    ...shell('printf whole > a.txt', { outputs: ['a.txt'] }),
  });
  const { id } = await client.submitJob(shell('seq -f "line %g" 3; sleep 600'));
  const [byState, byLocal, byUrl] = await Promise.all([
    attach('--state', FOLDER),
    attach('--local'),
    attach('--url', plane.url),
    client.waitForJob(ended.id),
    runCli(['run', path.join(PACKAGE_ROOT, 'examples/crops/map.yaml'), '--url', plane.url]),
  ]);
  const pages = [byState.page, byLocal.page, byUrl.page];
  await byState.open(`jobs/${id}/log`);
  await see(byState.page, 'line 3');
  await byLocal.open(`jobs/${(await client.resolveName('crop-map')).id}/map`);
  await byLocal.page.locator('canvas').first().waitFor();
  await byUrl.open(`jobs/${ended.id}/files`);
  const link =
    byUrl.origin + (await byUrl.page.getByRole('link', { name: 'a.txt', exact: true }).getAttribute('href'));
  await byUrl.open(`jobs/${id}/report`);

  await plane.end('SIGKILL');
  await byLocal.page.getByLabel('Layer').selectOption({ label: 'Confidence' });
  for (const page of pages) await see(page, 'The local plane has stopped');
  await see(byState.page, 'interrupted');
  for (const page of pages) expect(await alertsOf(page)).toEqual([expect.not.stringMatching(/ECONN|127\.0/)]);
  expect((await fetch(link)).status).toBe(503);

  const confidence = byLocal.page.waitForResponse((reply) => reply.status() === 206);
  plane = await serve('--state', FOLDER);
  await confidence;
  expect(await (await fetch(link, { headers: { range: 'bytes=1-4' } })).text()).toBe('hole');
  for (const page of pages) await untilCalm(page);
  expect(await alertsOf(byLocal.page)).toEqual([]);
  await see(byState.page, /attempt 2 line 3/);
  const lines = await byState.page.locator('.log p').allInnerTexts();
  expect(lines.flatMap((line) => /line \d$/.exec(line) ?? []).join()).toBe(
    'line 1,line 2,line 3,line 1,line 2,line 3',
  );
  expect(await listedBy(await byUrl.command())).toContain('kept');

  await plane.client.cancelJob(id);
  await Promise.all([byState, byLocal, byUrl].map(({ stop }) => stop()));
});

test('where the plane has ended for good, the console starts one when asked, and stops it again', async () => {
  const { page, open, stop } = await attach('--state', FOLDER);
  await plane.end('SIGINT');
  await open('health');

  await page.getByRole('button', { name: 'Start the plane from here' }).click();

  await untilCalm(page);
  await open('');
  await see(page, 'kept');
  expect((await stop()).code).toBe(0);
  expect(existsSync(path.join(options.cwd, FOLDER, 'lock'))).toBe(false);
});

test("without a folder, the page's command reaches its own plane, and a console follows only that one's successor", async () => {
  const owner = await attach('--local');
  const alone = await owner.command();
  expect(alone).toMatch(/ --local$/);
  expect(await listedBy(alone)).toBe('');

  plane = await serve();
  await plane.client.submitJob({ name: 'second', ...shell('true') });
  const byUrl = await attach('--url', plane.url);
  const commands = [await owner.command(), await byUrl.command()];
  expect((await Promise.all(commands.map(listedBy))).map((list) => list.includes('second'))).toEqual([
    false,
    true,
  ]);
  expect(commands[1]).not.toContain(new URL(plane.url).pathname);

  await plane.end('SIGKILL');
  await byUrl.open('health');
  await see(byUrl.page, 'its jobs have ended with it');
  plane = await serve();
  await untilCalm(byUrl.page);
  await Promise.all([owner.stop(), byUrl.stop(), plane.end('SIGINT')]);
});
