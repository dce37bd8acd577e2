/** The CLI of a checkout, as `npm run catherd` starts it. */
import './ready.mjs';
import { createRequire } from 'node:module';

const ORPHAN_CHECK_MS = 500;

// npm runs scripts in the project's root, but paths on the command line are the user's.
process.chdir(process.env.INIT_CWD ?? '.');

// Whoever kills npm means to end this process, but npm cannot pass on a SIGKILL. Any other parent, such as the
// shell of `nohup catherd local &`, may go without meaning anything by it.
if (process.env.npm_lifecycle_event === 'catherd') {
  const npm = process.ppid;
  const watch = setInterval(() => {
    if (process.ppid === npm) return;
    clearInterval(watch);
    process.kill(process.pid, 'SIGTERM');
  }, ORPHAN_CHECK_MS).unref();
}

createRequire(import.meta.url)('../dist/bin/catherd.js');
