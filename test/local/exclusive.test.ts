import { spawnSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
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
