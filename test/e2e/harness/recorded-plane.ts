import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { type LocalPlaneOptions, startLocalPlane } from '../../../lib/local/plane';
import { createRecorder } from './recorder';

/** Starts a plane whose roles' calls go to `address.callsFile`. `address` is plain data. */
export async function startRecordedPlane(options: LocalPlaneOptions) {
  const folder = mkdtempSync(path.join(tmpdir(), 'recorded-calls-'));
  const callsFile = path.join(folder, 'calls.jsonl');
  writeFileSync(callsFile, '');
  const recorder = createRecorder(callsFile);
  const clear = async () => {
    await recorder.close();
    rmSync(folder, { recursive: true });
  };
  try {
    const log = (line) => process.stderr.write(`${line}\n`);
    const { stop, failure, ...info } = await startLocalPlane({
      log,
      intercept: recorder.intercept,
      ...options,
    });
    void failure.then(log);
    return { address: { ...info, callsFile }, stop: () => stop().then(clear) };
  } catch (error) {
    await clear();
    throw error;
  }
}

export type PlaneAddress = Awaited<ReturnType<typeof startRecordedPlane>>['address'];
