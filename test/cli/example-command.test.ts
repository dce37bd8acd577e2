import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { exampleCommand, programOf } from '../../lib/cli/console/example-command';
import { PACKAGE_ROOT } from '../../lib/local/paths';

const scratch = mkdtempSync(path.join(tmpdir(), "it's $a "));
afterAll(() => rmSync(scratch, { recursive: true }));

const API = 'https://abc.execute-api.eu-north-1.amazonaws.com/';

/** What a shell makes of the command: the settings that reach npm, and the words after the example. */
async function pasted(target, env = {}) {
  const command = await exampleCommand(target, env, scratch);
  const npm = `npm() { printf '%s\\n' "$AWS_PROFILE" "$AWS_REGION" "$CATHERD_URL" "$@"; }`;
  const output = execFileSync('/bin/sh', ['-c', `${npm}; ${command}`], {
    encoding: 'utf8',
    env: { PATH: process.env.PATH },
  });
  const [profile, region, url, ...words] = output.trimEnd().split('\n');
  const example = words.indexOf(path.join(PACKAGE_ROOT, 'examples/fields/map.yaml'));
  return { command, profile, region, url, flags: words.slice(example + 1) };
}

test("a stack's command names its region and profile, and no key", async () => {
  const env = { AWS_PROFILE: 'field team', AWS_REGION: 'us-east-1', AWS_SECRET_ACCESS_KEY: 'dummy' };

  const { command, ...seen } = await pasted({ url: API, stack: 'Maps' }, env);

  expect(seen).toEqual({ profile: 'field team', region: 'eu-north-1', url: '', flags: ['--stack', 'Maps'] });
  expect(command).not.toContain('dummy');
});

test("a deployed plane's URL and a state folder are given as they are", async () => {
  expect((await pasted({ url: API })).flags).toEqual(['--url', API]);
  expect((await pasted({ url: 'http://127.0.0.1:9/secret', state: scratch })).flags).toEqual([
    '--state',
    scratch,
  ]);
});

test("a local plane's URL is read from a file", async () => {
  const url = 'http://127.0.0.1:9/the-secret';

  const { command, ...seen } = await pasted({ url });

  expect(seen).toMatchObject({ url, flags: [] });
  expect(command).not.toContain('the-secret');
});

test('once that file has gone, the command does not fall back on AWS', async () => {
  const command = await exampleCommand({ url: 'http://127.0.0.1:9/the-secret' }, {}, scratch);
  rmSync(path.join(scratch, 'plane-url'));

  const script = `npm() { printf %s "$CATHERD_URL"; }; ${command}`;

  expect(execFileSync('/bin/sh', ['-c', script], { encoding: 'utf8', stdio: 'pipe' })).toBe(
    'the console has ended',
  );
});

test("an installed package is called by its name only where the user's shell finds this very one", () => {
  const root = path.join(scratch, 'node_modules/catherd');
  const program = path.join(root, 'dist/bin/catherd.js');
  const [global, ofNpx, other] = ['bin', 'node_modules/.bin', 'other'].map((name) =>
    path.join(scratch, name),
  );
  for (const folder of [path.dirname(program), global, ofNpx, other]) mkdirSync(folder, { recursive: true });
  for (const file of [program, path.join(other, 'catherd')]) writeFileSync(file, '');
  for (const folder of [global, ofNpx]) symlinkSync(program, path.join(folder, 'catherd'));

  const found = [global, ofNpx, `${other}:${global}`].map((PATH) => programOf(root, { PATH }));

  expect(found).toEqual([['catherd'], [program], [program]]);
});
