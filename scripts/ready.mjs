/** Makes a checkout ready to run: its npm packages, then its build. It prints to stderr only. */
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { exclusively } from '../lib/local/exclusive.js';
import { build } from './build.mjs';
import { ROOT } from './fresh.mjs';

const MIN_NODE = 20;

/** @param {string} message */
function fail(message) {
  console.error(message);
  process.exit(2);
}

/** @param {string} file */
const readPackages = (file) => JSON.parse(readFileSync(path.join(ROOT, file), 'utf8')).packages;

/** npm writes its record of node_modules last, so an install that was cut short does not count. */
function hasPackages() {
  const record = 'node_modules/.package-lock.json';
  if (!existsSync(path.join(ROOT, record))) return false;
  const installed = readPackages(record);
  return Object.entries(readPackages('package-lock.json')).every(
    ([name, { version, optional }]) => name === '' || optional || installed[name]?.version === version,
  );
}

function installPackages() {
  if (hasPackages()) return;
  console.error('Installing npm packages; this happens once.');
  // No dependency needs its install script, and our own would build more than a checkout uses.
  const flags = ['--include=dev', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'];
  const { status } = spawnSync('npm', ['ci', ...flags], { cwd: ROOT, stdio: ['ignore', 2, 2] });
  if (status !== 0) fail('`npm ci` failed.');
}

if (parseInt(process.versions.node) < MIN_NODE) {
  fail(`Node ${MIN_NODE} or newer is needed; this is ${process.version}.`);
}
const setUp = () => {
  installPackages();
  return build();
};
await exclusively(path.join(ROOT, '.cache/build.lock'), setUp, { log: console.error }).catch((error) =>
  fail(`The build failed: ${String(error.message).split('\n')[0]}`),
);
