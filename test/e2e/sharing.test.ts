import { memberId } from '../../lib/core/records/group';
import { until, withOwnPlane } from './harness';

const JOBS = 200;
const [CRASHES, STALLS, LEAVES_A_DAEMON, CANCELED] = [190, 170, 150, 130];
const SCRIPTS = {
  [CRASHES]: 'echo "ValueError: no such band"; exit 3',
  [STALLS]: 'sleep 600',
  [LEAVES_A_DAEMON]: '(setsid sleep 600 &)',
  [CANCELED]: 'sleep 600',
};

test('200 short commands share a few containers, and each ends as it would alone', async () => {
  const jobs = Array.from({ length: JOBS }, (_, i) => ({
    command: { argv: ['sh', '-c', `echo "job ${i} runs"; ${SCRIPTS[i] ?? ''}`], artifact: null },
    limits: { attempts: 1, stallSeconds: i === STALLS ? 3 : 600 },
  }));

  await withOwnPlane({ slots: 4 }, async (plane) => {
    const { id } = await plane.client.submitGroup({ jobs, reuseContainers: true });
    await until(
      () => plane.client.getGroup(id),
      ({ unlaunched }) => !unlaunched,
    );
    await plane.untilLogged(memberId(id, CANCELED), /runs/);
    await plane.client.cancelJob(memberId(id, CANCELED));
    await plane.client.waitForGroup(id);
    await until(
      () => plane.batchStats(),
      ({ live }) => live === 0,
    );

    const ended = [];
    for await (const job of plane.client.listJobs({ group: id })) ended.unshift(job);
    const outcomes = { [CRASHES]: 'DRIVER_FAILED', [STALLS]: 'STALLED', [CANCELED]: 'canceled' };
    expect(ended.map((job) => job.error?.code ?? job.status)).toEqual(
      jobs.map((_, i) => outcomes[i] ?? 'succeeded'),
    );
    expect(ended[CRASHES].error.message).toContain('no such band');
    for (const [i, job] of ended.entries())
      expect((await plane.logOf(job.id)).match(/^job \d+ runs/gm)).toEqual([`job ${i} runs`]);
    expect((await plane.batchStats()).started).toBeLessThanOrEqual(50);
  });
}, 300_000);
