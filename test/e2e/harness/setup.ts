import { spawn } from 'node:child_process';
import { once } from 'node:events';
import path from 'node:path';
import { createInterface } from 'node:readline';

/** The plane has its own process, so that a test which blocks cannot stop Batch from answering. */
export default async function startSharedPlane() {
  const child = spawn(process.execPath, ['--import', 'tsx', path.join(__dirname, 'serve.ts')], {
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const exited = once(child, 'exit');
  const [address] = await Promise.race([once(createInterface(child.stdout), 'line'), exited.then(() => [])]);
  if (!address) throw new Error('The shared plane did not start. Has `npm run build` been run?');
  process.env.CATHERD_TEST_PLANE = address;
  globalThis.stopSharedPlane = () => {
    child.stdin.end();
    return exited;
  };
}
