/** Groups against a Batch that throttles. Each has a plane to itself, so that the counts are its own. */
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { shell } from './drivers';
import { folderWith, isAlive, until, withOwnPlane } from './harness';

const THROTTLED = { batchTps: 2 };

/** Jobs run on this machine, so they can sign a file that the test reads. */
function ledger() {
  const file = path.join(folderWith({ ledger: '' }), 'ledger');
  return {
    env: { LEDGER: file },
    entries: () => readFileSync(file, 'utf8').split('\n').slice(0, -1).map(Number),
  };
}

const upTo = (count: number) => Array.from({ length: count }, (_, index) => index);

async function runGroup(plane, count, image) {
  const { env, entries } = ledger();
  const jobs = upTo(count).map((index) => shell(`echo ${index} >> "$LEDGER"`, { env, image }));
  const group = await plane.client.waitForGroup((await plane.client.submitGroup({ jobs })).id);
  expect(group).toMatchObject({ status: 'done', total: count, counts: { succeeded: count } });
  expect(entries().sort((a, b) => a - b)).toEqual(upTo(count));
  return plane.batchStats();
}

test.concurrent('60 jobs each run once, through at most 15 calls of SubmitJob', () =>
  withOwnPlane(THROTTLED, async (plane) => {
    const { calls } = await runGroup(plane, 60, 'default');

    expect(calls.SubmitJob).toBeLessThanOrEqual(15);
  }),
);

test.concurrent('20 jobs that cannot share an array all succeed, though Batch throttles', () =>
  withOwnPlane(THROTTLED, async (plane) => {
    const { throttled } = await runGroup(plane, 20, 'plain');

    expect(throttled).toBeGreaterThan(0);
  }),
);

test.concurrent('canceling 200 sleeping jobs leaves no live Batch job and no process', () =>
  withOwnPlane(THROTTLED, async (plane) => {
    const { env, entries } = ledger();
    const jobs = Array(200).fill(shell('echo $$ >> "$LEDGER"; exec sleep 600', { env }));
    const { id } = await plane.client.submitGroup({ jobs });
    await until(entries, (pids) => pids.length >= 4);

    expect((await plane.client.cancelGroup(id)).status).toBe('canceled');
    await until(
      () => plane.client.getGroup(id),
      ({ counts }) => counts.canceled === 200,
    );
    await until(
      () => plane.batchStats(),
      ({ live }) => live === 0,
    );

    expect(entries().filter(isAlive)).toEqual([]);
  }),
);
