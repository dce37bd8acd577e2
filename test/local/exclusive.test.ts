import { spawnSync } from 'node:child_process';
import { readlinkSync, rmSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { exclusively } from '../../lib/local/exclusive';
import { folderWith } from '../e2e/harness/processes';

const newLock = () => path.join(folderWith(), 'lock');

test('holders take turns, even after one has failed', async () => {
  const [lock, steps] = [newLock(), []];
  const work = async () => {
    steps.push('in');
    await setImmediate();
    steps.push('out');
    throw new Error('failed');
  };

  await Promise.allSettled([exclusively(lock, work), exclusively(lock, work)]);

  expect(steps).toEqual(['in', 'out', 'in', 'out']);
});

test("a dead holder's lock is taken over", async () => {
  const [lock, work] = [newLock(), jest.fn()];
  symlinkSync(String(spawnSync('true').pid), lock);

  await exclusively(lock, work);

  expect(work).toHaveBeenCalled();
});

test("of two who both find the holder dead, the slower leaves the faster one's lock alone", async () => {
  const lock = newLock();
  symlinkSync(String(spawnSync('true').pid), lock);
  const [work, waiting] = [jest.fn(), new AbortController()];
  // Just as this process learns that the holder is dead, a live one takes the lock over.
  const kill = jest.spyOn(process, 'kill').mockImplementationOnce(() => {
    rmSync(lock);
    symlinkSync(String(process.ppid), lock);
    waiting.abort();
    throw Object.assign(new Error('no such process'), { code: 'ESRCH' });
  });

  await exclusively(lock, work, { signal: waiting.signal }).catch(() => undefined);
  kill.mockRestore();

  expect([readlinkSync(lock), work.mock.calls]).toEqual([String(process.ppid), []]);
});
