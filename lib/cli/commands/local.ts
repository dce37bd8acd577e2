import { once } from 'node:events';
import { mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { startLocalPlane } from '../../local/plane';
import type { Cli } from '../context';
import { facts } from '../output/job-text';
import { EXIT, Failure } from '../process/failure';

interface LocalOptions {
  readonly info?: string;
  readonly sweepSeconds?: number;
  readonly batchTps?: number;
  readonly slots?: number;
}

/** Whoever waits for the file must never see half of it. It holds a password, so it is its owner's alone. */
async function publish(path: string, document: unknown): Promise<void> {
  const partial = `${path}.${process.pid}.partial`;
  await writeFile(partial, `${JSON.stringify(document, null, 2)}\n`, { mode: 0o600 });
  await rename(partial, path);
}

export async function local(cli: Cli, { info, sweepSeconds, batchTps, slots }: LocalOptions): Promise<void> {
  const signal = cli.host.interrupted;
  if (info !== undefined) {
    await mkdir(dirname(info), { recursive: true });
    // The file of an earlier plane would say "ready" too soon.
    await rm(info, { force: true });
  }
  cli.note('Starting a local plane');
  const log = (line: string): void => cli.note(line);
  const plane = await startLocalPlane({ sweepSeconds, batchTps, slots, signal, log, advertise: true });
  try {
    const { apiUrl, batchEndpoint, openeo } = plane;
    if (info !== undefined) await publish(info, { apiUrl, batchEndpoint, openeo });
    cli.report({ apiUrl, batchEndpoint, openeo }, [
      'The local plane is ready. Its jobs and their results end with it.',
      ...facts([
        ['API', apiUrl],
        ['Batch', batchEndpoint],
        ['openEO', openeo.url],
        ['login', `${openeo.user} / ${openeo.password}`],
      ]),
    ]);
    cli.note('In another terminal: catherd run SPEC --local. Ctrl-C stops it.', 'faint');
    const end = signal.aborted || (await Promise.race([once(signal, 'abort'), plane.failure]));
    if (end instanceof Error) throw new Failure(EXIT.unreachable, 'NO_PLANE', end.message);
    cli.note('Stopping the plane and its jobs');
  } finally {
    await plane.stop();
    if (info !== undefined) await rm(info, { force: true });
  }
}
