import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { PACKAGE_ROOT } from '../../lib/local/paths';
import { shell } from '../e2e/drivers';
import { folderWith, runCli, until } from '../e2e/harness';
import { startConsole, useSession } from './session';

const { session, open, see, press, run, submit } = useSession();
const example = (name: string) => submit(path.join(PACKAGE_ROOT, 'examples', name));
const names = (section: string) =>
  session.page.getByRole('region', { name: section }).locator('tbody th a').allTextContents();
const untilNames = (section: string, expected: string[]) =>
  until(
    () => names(section),
    (found) => found.join() === expected.join(),
  );

test('an empty plane gives a command that starts the example on it, without its secret', async () => {
  const { page, plane, client } = session;
  const command = await page.locator('.command pre').innerText();
  expect(command).not.toContain(new URL(plane.apiUrl).pathname);

  const pasted = spawn('sh', ['-c', command], { cwd: folderWith(), stdio: 'ignore' });
  const exit = once(pasted, 'exit');
  await see('group of');
  await client.cancelGroup((await client.listGroups().next()).value.id);

  expect(await exit).toEqual([1, null]);
});

test('Health shows what doctor does', async () => {
  await press('Health', 'link');

  await see('No check has failed');
  expect(await session.page.locator('tbody th').allTextContents()).toContain('reaper');
});

test('a chain shows its map, report and downloads', async () => {
  const { page } = session;
  await example('crops/map.yaml');
  await press('synthetic-crop-map', 'link');
  await see('2 succeeded');
  await page.getByRole('region', { name: 'Jobs' }).getByRole('link', { name: 'crop-map' }).click();

  const preview = page.getByAltText('A preview of the map');
  await until(() => preview.evaluate((image: any) => image.naturalWidth > 0));
  await press('Report', 'link');
  await page.frameLocator('iframe').getByRole('heading').first().waitFor();
  await press('Files', 'link');
  const [download] = await Promise.all([
    page.waitForEvent('download'),
    press('Download prediction.tif', 'link'),
  ]);

  expect([
    download.suggestedFilename(),
    readFileSync(await download.path())
      .subarray(0, 2)
      .toString(),
  ]).toEqual(['prediction.tif', 'II']);
});

test("a running job's log follows it, another waits for it, and it is canceled by keyboard", async () => {
  const { page, client } = session;
  const { id } = await client.submitJob(shell('echo begun; echo "ValueError: bad band"; sleep 600'));
  await open(`jobs/${(await client.submitJob({ ...shell('true'), after: [id] })).id}`);
  await press(id, 'link');
  await press('Log', 'link');
  await see('begun');
  await page.getByLabel('Errors only').click();
  await see(/^1 line, following/);

  await page.getByRole('button', { name: 'Cancel' }).focus();
  await page.keyboard.press('Enter');
  await see('Cancel this job');
  for (const key of ['Tab', 'Enter']) await page.keyboard.press(key);

  await see('canceled');
  expect((await client.getJob(id)).status).toBe('canceled');
});

test('a failed job shows its error, remedy and thread dump, and runs again once its spec is mended', async () => {
  const { page, client } = session;
  const argv = ['python', '-c', 'import time; time.sleep(600)'];
  const { id } = await run({
    command: { argv, artifact: null, env: { KEY: 'secret' } },
    limits: { stallSeconds: 2, attempts: 1 },
  });
  await open(`jobs/${id}`);
  for (const text of ['STALLED', 'What to do:', 'Thread dump', 'MainThread']) await see(text);

  await press('Run again', 'link');
  const editor = page.getByRole('textbox', { name: 'Spec' });
  const text = (await editor.inputValue())
    .replace('sleep(600)', 'sleep(0)')
    .replace('stallSeconds: 2', 'stallSeconds: 200');
  await editor.fill(text.replace('limits:', 'limitz:'));
  await see('unknown key "limitz"');
  await editor.fill(text);
  await see('command.env.KEY: replace [hidden]');
  expect(await page.getByRole('button', { name: 'Run the edited spec' }).isDisabled()).toBe(true);
  await editor.fill(text.replace('[hidden]', 'new'));
  await press('Run the edited spec');
  await see('succeeded');

  await open(`jobs/${id}/rerun`);
  await press('Run it unchanged');
  await page.waitForURL((url) => !url.hash.includes(id));
  expect((await client.cancelJob(page.url().split('/').at(-1))).spec.command.argv).toEqual(argv);
});

test('a group shows its failures by cause, runs them again, and can be canceled', async () => {
  const { page, client } = session;
  const jobs = ['cat a.txt', 'cat b.txt', 'echo "KeyError: band"; exit 1', 'true'].map((script) =>
    shell(script),
  );
  const { id } = await client.waitForGroup((await client.submitGroup({ name: 'tiles', jobs })).id);
  await open(`groups/${id}`);
  await see('KeyError: band');
  const causes = await page
    .getByRole('region', { name: 'Failures by cause' })
    .locator('tbody tr')
    .allInnerTexts();
  expect(causes).toEqual([
    expect.stringMatching(/^2\sDRIVER_FAILED.*No such file/),
    expect.stringMatching(/^1\s/),
  ]);
  await press('Rerun the failed jobs');
  await press('Rerun 3 jobs');
  for (const text of ['tiles (rerun)', '3 failed']) await see(text);

  await open(`groups/${(await client.submitGroup({ jobs: Array(2).fill(shell('sleep 600')) })).id}`);
  await see('0 of 2 ended');
  await press('Cancel');
  await press('Cancel all of its jobs');
  await see('2 canceled');
});

test('a group that has passed its budget says what it spent, and goes on with more', async () => {
  const { page, client } = session;
  const { id } = await client.submitGroup({ jobs: [shell('sleep 600')], maxUsd: 0.0001 });
  await client.waitForGroup(id);
  await open(`groups/${id}`);
  for (const text of ['OVER_BUDGET', 'a budget of 0.0001 USD']) await see(text);

  await page.getByLabel("The rerun's budget").fill('2.5');
  await press('Rerun the failed jobs');
  await press('Rerun 1 job');
  await see('a budget of 2.50 USD');

  const { reruns } = await client.getGroup(id);
  expect(await client.cancelGroup(reruns[0])).toMatchObject({ maxUsd: 2.5, rerunOf: id });
});

test('a grid has a leaderboard with a plot, from which jobs are compared', async () => {
  const { page, client } = session;
  const { id, total } = await client.waitForGroup(await example('crops/sweep.yaml'));
  const leadersBy = async (metric) =>
    (await client.rankGroup(id, { metric })).leaders.map(({ name }) => name);
  await open(`groups/${id}`);
  await untilNames('Leaderboard', await leadersBy('accuracy'));
  await page.getByLabel('Metric').selectOption('loss');
  await untilNames('Leaderboard', await leadersBy('loss'));
  expect(await page.locator('.ranking circle').count()).toBe(total);

  const board = page.getByRole('region', { name: 'Leaderboard' });
  for (const place of [0, 1]) await board.getByRole('checkbox').nth(place).check();
  await press('Compare 2 jobs');
  await see('loss ≠');
  await page.reload();
  await see('loss ≠');
});

test('a comparison gives the parameters that a search delivered, and not those that it started from', async () => {
  const { page, client } = session;
  const { prefix } = await client.upload([
    { name: 'a.parquet', path: path.join(PACKAGE_ROOT, 'examples/crops/north.parquet') },
  ]);
  const tuned = (depth: number) => ({
    name: 'tuned',
    train: {
      data: [`${prefix}a.parquet`],
      target: 'crop',
      params: { iterations: 5, depth: 2, learning_rate: 0.00001 },
      search: { trials: 2, space: { depth: [depth], learning_rate: [0.5] } },
    },
  });
  const jobs = await Promise.all([run(tuned(3)), run(tuned(4))]);

  await open(`compare?jobs=${jobs.map(({ id }) => id)}`);
  await see('the model that it delivered');

  expect(
    await page
      .getByRole('row', { name: /^depth/ })
      .getByRole('cell')
      .allTextContents(),
  ).toEqual(['3', '4']);
  const { stdout } = await runCli(['compare', ...jobs.map(({ id }) => id), '--url', session.plane.apiUrl]);
  expect(stdout).toMatch(/^\* depth +3 +4$/m);
});

test('the list is filtered and sorted from its URL, and fits a narrow, dark window', async () => {
  const { page } = session;
  const tags = { suite: 'list' };
  await Promise.all([
    run({ ...shell('true'), name: 'b', tags }),
    run({ ...shell('exit 1'), name: 'a', tags }),
  ]);
  await page.getByLabel('Tag').fill('suite=list');
  await page.keyboard.press('Enter');
  await press('Name');
  await untilNames('Jobs', ['a', 'b']);
  await press(/^Name/);
  await page.reload();
  await untilNames('Jobs', ['b', 'a']);
  await page.getByLabel('Status').selectOption('failed');
  await untilNames('Jobs', ['a']);

  await page.setViewportSize({ width: 360, height: 700 });
  await page.emulateMedia({ colorScheme: 'dark' });
  expect(
    await page.evaluate(
      '[document.documentElement.scrollWidth, getComputedStyle(document.body).backgroundColor]',
    ),
  ).toEqual([360, 'rgb(18, 21, 26)']);
  await open('?name=nobody');
  await see('Nothing matches');
  await open('?since=soon');
  await see('"Since" must be');
});

test('a log of 100,000 lines draws only those in sight, and is searched whole', async () => {
  const { page } = session;
  await open(`jobs/${(await run(shell('seq -f "line %g of many" 100000'))).id}/log`);
  await see('lines, complete');
  await see('line 100000 of many');
  expect(await page.locator('.log p').count()).toBeLessThan(200);

  await page.getByLabel('Search').fill('LINE 777 of');

  await see(/^1 of 100,0\d\d lines/);
  await see('line 777 of many');
});

test('a page says so when its job is unknown, or its console has stopped', async () => {
  await open(`jobs/j${'a'.repeat(20)}`);
  await see('There is no job');

  const other = await startConsole(session.plane.apiUrl);
  const page = await session.page.context().newPage();
  await page.goto(other.url);
  await page.getByRole('link', { name: 'Health' }).click();
  await page.getByText('No check has failed').waitFor();
  other.child.kill('SIGKILL');
  await page.getByRole('button', { name: 'Check again' }).click();

  expect(await page.getByRole('alert').innerText()).toContain('The console has stopped');
});
