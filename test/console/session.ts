/** A real local plane, its console, and a browser. */
import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import type { Browser, Page } from 'playwright-core';
import { CatherdClient } from '../../lib/client';
import { type LocalPlane, startLocalPlane } from '../../lib/local/plane';
import { folderWith, runCli, startCli, until } from '../e2e/harness';
import { launchBrowser } from './browser';

/** On the plane of this URL, or the one that these flags name. */
export async function startConsole(target: string | string[], options?) {
  const info = path.join(folderWith(), 'info.json');
  const flags = typeof target === 'string' ? ['--url', target] : target;
  const { child, result } = startCli(['console', '--no-open', '--info', info, ...flags], options);
  await until(() => existsSync(info));
  const url: string = JSON.parse(readFileSync(info, 'utf8')).url;
  return { child, result, url, origin: new URL(url).origin, secret: url.split('secret=')[1] };
}

/** Call it at the top of a suite. Each test gets a new page, and fails if that throws or asks another server for anything. */
export function useSession() {
  const session = {} as Awaited<ReturnType<typeof startConsole>> & {
    plane: LocalPlane;
    client: CatherdClient;
    browser: Browser;
    page: Page;
  };
  let faults: string[];
  beforeAll(async () => {
    [session.plane, session.browser] = await Promise.all([startLocalPlane(), launchBrowser()]);
    session.client = new CatherdClient({ url: session.plane.apiUrl });
    Object.assign(session, await startConsole(session.plane.apiUrl));
  });
  afterAll(() => Promise.all([session.browser?.close(), session.plane?.stop()]));
  beforeEach(async () => {
    faults = [];
    const page = (session.page = await (await session.browser.newContext()).newPage());
    page.context().setDefaultTimeout(120_000);
    page.on('pageerror', (error) => faults.push(error.message));
    page.on('response', (reply) => reply.url().startsWith(session.origin) || faults.push(reply.url()));
    await page.goto(session.url);
  });
  afterEach(async () => {
    await session.page.context().close();
    expect(faults).toEqual([]);
  });

  const open = (route: string) => session.page.goto(`${session.origin}/#/${route}`);
  const see = (text: string | RegExp) =>
    session.page.getByText(text).filter({ visible: true }).first().waitFor();
  const press = (name: string | RegExp, role: 'button' | 'link' = 'button') =>
    session.page.getByRole(role, { name, exact: true }).first().click();
  const run = async (spec) => session.client.waitForJob((await session.client.submitJob(spec)).id);
  const submit = async (file: string) =>
    (await runCli(['submit', file, '--url', session.plane.apiUrl])).stdout.trim();
  return { session, open, see, press, run, submit };
}
