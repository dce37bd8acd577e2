import { acceptGroup } from '../../lib/app/groups/accept';
import { cancelGroup } from '../../lib/app/groups/control';
import { rerunGroup } from '../../lib/app/groups/rerun';
import { cancelJob } from '../../lib/app/jobs/accept';
import { partStatuses } from '../../lib/app/jobs/part-statuses';
import { rerunJob } from '../../lib/app/jobs/rerun';
import { listJobs } from '../../lib/app/stores/search';
import { viewJob } from '../../lib/core/api/view';
import { memberId } from '../../lib/core/records/group';
import { jobDetail, progressOf } from '../../lib/display/job';
import { liveProgress } from '../../lib/http/progress';
import type { Ending } from '../simulation/drivers';
import { HOSTILE_PLANS } from '../simulation/hostile';
import type { Planning } from '../simulation/splitting';
import type { WorldOptions } from '../simulation/world';
import { HOUR, jsonLines, MINUTE, Setting, TRAIN } from './setting';

const MAP = { predict: { model: 'https://example.org/m.cbm', rasters: ['https://example.org/a.tif'] } };
const USD_PER_MINUTE = 0.0555 / 60;

interface Course extends WorldOptions {
  planning?: Planning;
  /** How an attempt ends. `step` is `plan`, `join` or the number of a part. */
  ending?: (step: string | number, attempt: number) => Ending | undefined | false;
}

function splitting({ planning = { parts: 12 }, ending, ...options }: Course = {}): Setting {
  const world: Setting = new Setting({
    startSeconds: 30,
    ...options,
    script: (id, attempt) => {
      const { part, parts } = world.job(id);
      const step = part?.number ?? (parts ? 'join' : 'plan');
      const how = ending?.(step, attempt) || 'model';
      return { ending: how, seconds: part ? (how === 'crash' ? 50 : 200) : 10, planning };
    },
  });
  return world;
}

const partsOf = (world: Setting, id: string) => [...world.jobs()].filter(({ part }) => part?.of === id);
const view = (world: Setting, id: string) => viewJob(world.job(id), 'plane', world.time.nowMs);
const billOf = ({ containers }: Setting) =>
  containers.lifeSeconds.reduce((sum, seconds) => sum + USD_PER_MINUTE * Math.max(1, seconds / 60), 0);
const untilPartsRun = (world: Setting, id: string) =>
  world.until(() => partsOf(world, id).some(({ status }) => status === 'running'));
async function rerun(world: Setting, id: string, body = {}) {
  const again = await world.call((ports) => rerunJob(ports, world.job(id), body));
  return world.untilFinal(again.id);
}

describe('a job that is split', () => {
  test.each([false, true])(
    'is planned, run and joined as one job, with every event lost: %s',
    async (deaf) => {
      const world = splitting({ deaf, batch: { slots: 4 } });
      const announced = [];
      world.taps.onAnnounce = ({ id }) => announced.push(id);

      const { id } = await world.run({ ...MAP, name: 'france', limits: { attempts: 1 } });

      const job = view(world, id);
      expect(job).toMatchObject({ status: 'succeeded', parts: { total: 12, succeeded: 12, running: 0 } });
      expect(job.attempts.map(({ step }) => step)).toEqual(['plan', 'join']);
      expect(job.prediction.uri).toBe(`s3://plane/outputs/${id}/2/prediction.tif`);
      expect(job.usage.runSeconds).toBeGreaterThan(12 * 200);
      expect(job.usage.estimatedCostUsd / billOf(world)).toBeGreaterThan(0.95);
      expect(job.usage.estimatedCostUsd / billOf(world)).toBeLessThan(1.3);
      expect(announced).toEqual([id]);
      expect(world.metrics.get('JobsSucceeded')).toBe(1);
      const listed = async (query = {}) =>
        (await world.call((ports) => listJobs(ports, { limit: 100, ...query }))).jobs.length;
      expect([
        await listed(),
        await listed({ status: 'succeeded' }),
        await listed({ name: 'france' }),
      ]).toEqual([1, 1, 1]);
      expect(await listed({ group: world.group(job.partsGroupId), status: 'succeeded' })).toBe(12);
    },
  );

  test('waits for no sweep between its steps, and has no container while its parts run', async () => {
    const world = splitting();
    const id = await world.submit(MAP);
    await untilPartsRun(world, id);

    expect([...world.containers.live.values()].filter(({ jobId }) => jobId === id)).toEqual([]);
    const { createdAtMs, endedAtMs } = await world.untilFinal(id);
    expect((endedAtMs - createdAtMs) / 1000).toBeLessThan(3 * 30 + 220 + 30);
  });

  test.each([
    ['succeed', () => undefined],
    ['fail', (step) => step === 6 && 'crash'],
  ] as [string, Course['ending']][])('tells the status of each part as they %s', async (_, ending) => {
    const world = splitting({ batch: { slots: 4 }, ending });
    const id = await world.submit(MAP);
    const compare = async () => {
      const group = world.group(world.job(id).parts.groupId);
      const told = await world.call((ports) => partStatuses(ports, group));
      expect(told).toEqual(Array.from({ length: 12 }, (_, i) => world.job(memberId(group.id, i)).status));
      return [...new Set(told)].sort();
    };

    await world.until(() => world.job(id).parts?.succeeded > 0 && world.job(id).parts.running > 0);
    expect(await compare()).toEqual(['running', 'succeeded', 'waiting']);
    const { status } = await world.untilFinal(id);
    expect(await compare()).toEqual(
      status === 'failed' ? ['canceled', 'failed', 'succeeded'] : ['succeeded'],
    );
  });

  test('counts its parts as its progress', async () => {
    const world = splitting({ batch: { slots: 4 }, planning: { parts: 12, seconds: 200 } });
    const id = await world.submit(MAP);
    await world.until(() => world.job(id).parts?.succeeded === 4 && world.job(id).parts.running === 4);

    const job = {
      ...view(world, id),
      progress: await world.call((ports) => liveProgress(ports, world.job(id))),
    };

    expect(job.progress).toMatchObject({
      stage: 'parts',
      iteration: 4,
      iterations: 12,
      remainingSeconds: 300,
    });
    expect(progressOf(job)).toMatchObject({
      text: expect.stringMatching(/^parts: 4 of 12 done, 4 running, about 5/),
      share: 1 / 3,
    });
    expect(jobDetail(job).join('\n')).toContain(`in group ${job.partsGroupId}`);
  });

  test('gives each step all of its attempts', async () => {
    const ending = (step, attempt) => (step === 'join' ? attempt < 4 : attempt < 2) && 'spotLoss';

    const job = await splitting({ ending }).run({ ...MAP, limits: { attempts: 2 } });

    expect([job.status, job.attempts.length]).toEqual(['succeeded', 4]);
  });

  test('holds each container to its time limits, and not the wait for all of its parts', async () => {
    const world = splitting({ batch: { slots: 1 } });

    const job = await world.run({
      ...MAP,
      limits: { runSeconds: 300, stallSeconds: 300, queueSeconds: 600 },
    });
    const tooShort = await splitting().run({ ...MAP, limits: { runSeconds: 60 } });

    expect([job.status, job.endedAtMs - job.createdAtMs > 0.5 * HOUR]).toEqual(['succeeded', true]);
    expect(tooShort.error.code).toBe('TIMED_OUT');
  });

  test('hands its pinned inputs to its parts, and its joined map to what waits for it', async () => {
    const world = splitting();
    const jobs = [
      { ...TRAIN, name: 'model' },
      { name: 'map', predict: { ...MAP.predict, model: 'job:model' } },
      { predict: { ...MAP.predict, rasters: ['job:map'] } },
    ];
    const groupId = await world.submitGroup({ jobs });
    await world.until(() => world.isQuiet);

    const [model, map, last] = [0, 1, 2].map((index) => world.job(memberId(groupId, index)));
    expect(Object.values(partsOf(world, map.id)[0].inputs)).toMatchObject([
      { versionId: model.artifact.versionId },
    ]);
    expect(Object.values(last.inputs)).toMatchObject([{ key: `outputs/${map.id}/2/prediction.tif` }]);
    expect(await world.summary(groupId)).toMatchObject({ status: 'done', succeeded: 3 });
  });

  test('has as many as 10,000 parts', async () => {
    const world = splitting({ planning: { parts: 10_000, seconds: 1 } });
    const id = await world.submit(MAP);
    await world.until(() => world.job(id).parts);

    await world.call((ports) => cancelJob(ports, id));

    expect(await world.untilFinal(id)).toMatchObject({ status: 'canceled', parts: { total: 10_000 } });
  });
});

describe('its parts are stopped before it ends', () => {
  type Stop = (world: Setting, id: string) => Promise<unknown>;
  const groupOf = (world: Setting, id: string) => world.job(id).parts.groupId;
  test.each<[string, Stop]>([
    ['it', (world, id) => world.call((ports) => cancelJob(ports, id))],
    ['its group', (world, id) => world.call((ports) => cancelGroup(ports, world.job(id).group.id))],
    ["its parts' group", (world, id) => world.call((ports) => cancelGroup(ports, groupOf(world, id)))],
    ['one part', (world, id) => world.call((ports) => cancelJob(ports, memberId(groupOf(world, id), 3)))],
  ])('by a cancel of %s', async (_, stop) => {
    const world = splitting({ batch: { slots: 4 } });
    const id = memberId(await world.submitGroup({ jobs: [MAP] }), 0);
    await untilPartsRun(world, id);
    const atMs = world.time.nowMs;

    await stop(world, id);

    const job = await world.untilFinal(id);
    expect([job.status, job.error]).toEqual(['canceled', undefined]);
    expect(job.endedAtMs - atMs).toBeLessThan(0.5 * MINUTE);
    expect(partsOf(world, id).map(({ status }) => status)).toEqual(Array(12).fill('canceled'));
    expect([...world.containers.live.values()].filter(({ isWorker }) => isWorker)).toEqual([]);
  });

  test("by one that fails, whose cause and place are then the job's", async () => {
    const world = splitting({ batch: { slots: 4 }, ending: (step) => step === 2 && 'crash' });

    const { id, error } = await world.run(MAP);

    expect(error.code).toBe('DRIVER_FAILED');
    expect(error.message).toMatch(/^Its part at square 2 failed \(job g\w+-000002\): .*no such band/s);
    expect(error.remedy).toContain(`catherd rerun ${id}`);
    expect(partsOf(world, id).some(({ status }) => status === 'canceled')).toBe(true);
  });

  test.each([
    ['its own', { jobs: [{ ...MAP, limits: { maxUsd: 40 * USD_PER_MINUTE } }] }],
    ["its group's", { jobs: [MAP], maxUsd: 40 * USD_PER_MINUTE }],
  ])('within two sweeps of passing %s budget, with every event lost', async (_, group) => {
    const world = splitting({
      deaf: true,
      planning: { parts: 4 },
      ending: (step) => step !== 'plan' && 'forever',
    });

    const job = await world.untilFinal(memberId(await world.submitGroup(group), 0));

    expect(job.error.code).toBe('OVER_BUDGET');
    expect(billOf(world) / USD_PER_MINUTE).toBeGreaterThan(38);
    expect(billOf(world) / USD_PER_MINUTE).toBeLessThan(40 + 2 * 4);
  });
});

describe('a charge for reading imagery', () => {
  const planning = { parts: 12, transferUsd: 5 };

  test.each([
    ['the 50 USD of a job without a budget', {}],
    ["the job's own budget", { maxUsd: 55 }],
  ])('starts no part where it passes %s, and is part of the cost once allowed', async (_, limits) => {
    const world = splitting({ planning });

    const { id, error } = await world.run({ ...MAP, limits });

    expect(error.code).toBe('OVER_BUDGET');
    expect(error.message).toContain('60.00 USD is for reading imagery from another region');
    expect([...world.jobs()]).toHaveLength(1);
    const again = await rerun(world, id, { maxUsd: Number(/--max-usd (\d+)/.exec(error.remedy)[1]) });
    expect(again.status).toBe('succeeded');
    expect(view(world, again.id).usage.estimatedCostUsd).toBeCloseTo(60, 0);
  });

  test("counts in the budget of the job's group", async () => {
    const world = splitting({ planning, batch: { slots: 2 } });

    const job = await world.untilFinal(memberId(await world.submitGroup({ jobs: [MAP], maxUsd: 12 }), 0));

    expect(job.error.code).toBe('OVER_BUDGET');
    expect(partsOf(world, job.id).filter(({ status }) => status === 'succeeded')).toHaveLength(2);
  });
});

describe('a plan', () => {
  const planning = { parts: 3, seconds: 400 * 3600 };

  test('of over 50 USD starts no part without a budget, and the advice works', async () => {
    const world = splitting({ planning });

    const { id, error } = await world.run(MAP);

    expect(error).toMatchObject({
      code: 'OVER_BUDGET',
      message: expect.stringMatching(/3 parts would cost about 66\.\d\d USD/),
    });
    expect([...world.jobs()]).toHaveLength(1);
    const maxUsd = Number(/--max-usd (\d+)/.exec(error.remedy)[1]);
    expect((await rerun(world, id, { maxUsd })).status).toBe('succeeded');
  });

  test("of over 50 USD starts under its group's budget", async () => {
    const world = splitting({ planning });

    const groupId = await world.submitGroup({ jobs: [MAP], maxUsd: 100 });

    expect((await world.untilFinal(memberId(groupId, 0))).status).toBe('succeeded');
  });

  test('that makes no sense fails its job, and starts nothing', async () => {
    for (const text of HOSTILE_PLANS) {
      const world = splitting({ planning: { parts: 1, text } });

      expect((await world.run(MAP)).error.code).toBe('ARTIFACT_INVALID');
      expect([...world.jobs()]).toHaveLength(1);
    }
  });

  test("cannot be forged: no spec names a part, a step or another job's folder", async () => {
    const world = splitting();
    const { partsFolder } = await world.run(MAP);

    for (const forged of [
      { partsFolder },
      { part: { of: 'j', plan: 'a', number: 0, place: '' } },
      { split: {} },
    ]) {
      const spec = { ...MAP, ...forged };
      await expect(world.submit(spec)).rejects.toMatchObject({ code: 'BAD_SPEC' });
      await expect(world.submitGroup({ jobs: [spec] })).rejects.toMatchObject({ code: 'BAD_SPEC' });
      const groupId = await world.submitFile(jsonLines([spec]));
      await world.until(() => world.isQuiet);
      expect(world.group(groupId).phase).toBe('rejected');
    }
    for (const forged of [{ partsOf: { jobId: 'j' } }, { rerunOf: 'g' }])
      await expect(world.call((ports) => acceptGroup(ports, { jobs: [MAP], ...forged }))).rejects.toThrow();
    expect(JSON.stringify([...world.jobs()].map(({ id }) => view(world, id)))).not.toContain(partsFolder);
  });
});

describe('a rerun', () => {
  async function failedOnce(submit: (world: Setting) => Promise<string>) {
    let isMended = false;
    const world = splitting({ batch: { slots: 1 }, ending: (step) => !isMended && step === 9 && 'crash' });
    const id = await submit(world);
    await world.until(() => world.isQuiet);
    isMended = true;
    const done = partsOf(world, id).filter(({ status }) => status === 'succeeded').length;
    expect(done).toBeGreaterThan(0);
    return { world, id, done };
  }

  test('repeats only the parts that are missing, and all of a job that has succeeded', async () => {
    const { world, id, done } = await failedOnce((world) => world.submit(MAP));

    const again = await rerun(world, id);

    expect(view(world, again.id)).toMatchObject({ status: 'succeeded', parts: { total: 12, reused: done } });
    expect(partsOf(world, again.id)).toHaveLength(12 - done);
    expect((await rerun(world, again.id)).parts).toMatchObject({ total: 12, reused: 0 });
  });

  test('of a group does the same', async () => {
    const { world, id, done } = await failedOnce(async (world) =>
      memberId(await world.submitGroup({ jobs: [MAP] }), 0),
    );

    const group = await world.call((ports) =>
      rerunGroup(ports, world.group(world.job(id).group.id), { only: 'failed' }),
    );
    await world.until(() => world.isQuiet);

    expect(world.job(memberId(group.id, 0))).toMatchObject({ status: 'succeeded', parts: { reused: done } });
  });

  test('of a part, or of their group, is refused with the command that does it', async () => {
    const { world, id } = await failedOnce((world) => world.submit(MAP));
    const group = world.group(world.job(id).parts.groupId);

    await expect(rerun(world, memberId(group.id, 6))).rejects.toThrow(`catherd rerun ${id}`);
    await expect(world.call(async (ports) => rerunGroup(ports, group, { only: 'failed' }))).rejects.toThrow(
      `catherd rerun ${id}`,
    );
  });
});
