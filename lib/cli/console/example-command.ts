/** A line to paste into any shell, in any folder, which runs the example on the console's own plane. */
import { existsSync, realpathSync } from 'node:fs';
import path from 'node:path';
import { collect } from '../../client/core/sequences';
import { PACKAGE_ROOT } from '../../local/paths';
import { runningPlanes } from '../../local/registry';
import { shellWord } from '../context';
import type { Host } from '../process/host';
import { writePrivately } from '../process/info-file';
import type { Target } from '../target';

type Env = Host['env'];

/** What picks an account and a region. Keys are not among them. */
const AWS_SETTINGS = ['AWS_PROFILE', 'AWS_REGION', 'AWS_CONFIG_FILE', 'AWS_SHARED_CREDENTIALS_FILE'];

const assignments = (env: Env, names: readonly string[]): string[] =>
  names.flatMap((name) => (env[name] ? [`${name}=${shellWord(env[name])}`] : []));

/** How catherd is called: through npm in a checkout, by its name where a shell finds it, and else by its path. */
export function programOf(root: string, { PATH = '' }: Env): string[] {
  if (existsSync(path.join(root, 'scripts'))) return ['npm', '--prefix', root, 'run', '-s', 'catherd', '--'];
  const program = path.join(root, 'dist/bin/catherd.js');
  // npm and npx add folders of their own, which the user's shell lacks.
  const folders = PATH.split(path.delimiter).filter((folder) => !folder.includes('node_modules'));
  const found = folders.map((folder) => path.join(folder, 'catherd')).find(existsSync);
  return [found && realpathSync(found) === realpathSync(program) ? 'catherd' : program];
}

async function wayTo(
  { url, stack, local, state }: Target,
  env: Env,
  urlFile: string,
): Promise<{ settings: string[]; flags: string[] }> {
  if (state !== undefined) return { settings: [], flags: ['--state', state] };
  if (local && !env.CATHERD_STATE && (await collect(runningPlanes())).length === 1)
    return { settings: assignments(env, ['CATHERD_PLANES_DIR']), flags: ['--local'] };

  const { hostname, origin, pathname } = new URL(url);
  const [, region] = /\.execute-api\.([a-z0-9-]+)\./.exec(hostname) ?? [];
  const settings = assignments({ ...env, AWS_REGION: region ?? env.AWS_REGION }, AWS_SETTINGS);
  if (stack !== undefined) return { settings, flags: ['--stack', stack] };
  if (region !== undefined || pathname === '/') return { settings, flags: ['--url', origin + pathname] };
  // The path may be a local plane's secret, which belongs neither on a page nor on a command line.
  await writePrivately(urlFile, url);
  // The file ends with the console, and an empty variable would send the job to the default stack on AWS.
  const variable = `CATHERD_URL="$(cat ${shellWord(urlFile)} || echo the console has ended)"`;
  return { settings: [...(local ? [] : settings), variable], flags: [] };
}

/** `scratch` is a folder that only this user can read. */
export async function exampleCommand(target: Target, env: Env, scratch: string): Promise<string> {
  const { settings, flags } = await wayTo(target, env, path.join(scratch, 'plane-url'));
  const example = path.join(PACKAGE_ROOT, 'examples/fields/map.yaml');
  const words = [...programOf(PACKAGE_ROOT, env), 'run', example, ...flags];
  return [...settings, ...words.map(shellWord)].join(' ');
}
