/** Each way in which a driver can end, or fail to. */
import { spawnSync } from 'node:child_process';
import path from 'node:path';
import { HeadObjectCommand, PutObjectCommand } from '@aws-sdk/client-s3';
import { parseS3Uri } from '../../lib/core/bucket/layout';
import { MODEL, pidOf, python, shell } from './drivers';
import { folderWith, isAlive, sharedPlane } from './harness';

const plane = sharedPlane();

const LEAK = 'threading.Thread(target=threading.Event().wait, name="leaked-reporter").start()';

async function putModel(attempt, Body = MODEL) {
  const { bucket, key } = parseS3Uri(`${attempt.outputUri}model.cbm`);
  await plane.s3.send(new PutObjectCommand({ Bucket: bucket, Key: key, Body }));
}

test.concurrent.each(['default', 'plain'])(
  'on the %s image, a hung driver succeeds and is then reaped',
  async (image) => {
    const limits = { exitGraceSeconds: 20 };
    const { id } = await plane.client.submitJob(python(`${LEAK}\nupload(model)`, { image, limits }));
    const pid = await pidOf(plane, id);

    const succeeded = await plane.untilJob(id, (job) => job.endedAt);
    expect([succeeded.status, isAlive(pid)]).toEqual(['succeeded', true]);
    const job = await plane.untilStopped(id);

    expect(job).toMatchObject({
      status: 'succeeded',
      endedAt: succeeded.endedAt,
      attempts: [{ driver: 'reaped' }],
    });
    const inBatch = await plane.batchJob(job.attempts[0].batchJobId);
    expect(inBatch).toMatchObject({ status: 'FAILED', isTerminated: true });
    const { bucket, key } = parseS3Uri(job.model.uri);
    const { LastModified } = await plane.s3.send(new HeadObjectCommand({ Bucket: bucket, Key: key }));
    expect(inBatch.stoppedAt - LastModified.getTime()).toBeGreaterThanOrEqual(20_000);
    expect(isAlive(pid)).toBe(false);
    expect(await plane.readObject(job.model.uri)).toEqual(MODEL);
    const message = expect.stringContaining(image === 'default' ? 'leaked-reporter' : '');
    expect(job.warnings).toContainEqual({ code: 'DRIVER_REAPED', message });
  },
);

test.concurrent(
  'beside a job whose loss is infinite, a hung driver is reaped, and both are listed',
  async () => {
    const hung = await plane.client.submitJob(
      python(`${LEAK}\nupload(model)`, { limits: { exitGraceSeconds: 5 } }),
    );
    const pid = await pidOf(plane, hung.id);

    const odd = await plane.run(
      python(`upload(b'{"loss": 1e999, "r2": 0.5}', "metrics.json")\nupload(model)`),
    );

    expect(odd).toMatchObject({ status: 'succeeded', warnings: [{ code: 'METRICS_DROPPED' }] });
    expect(odd.metrics).toEqual({ r2: 0.5 });
    expect(await plane.untilStopped(hung.id)).toMatchObject({ attempts: [{ driver: 'reaped' }] });
    expect(isAlive(pid)).toBe(false);
    const { body } = await plane.http('GET', '/v1/jobs?limit=100&status=succeeded');
    expect(body.jobs.map(({ id }) => id)).toEqual(expect.arrayContaining([hung.id, odd.id]));
  },
);

test.concurrent('a driver may clean up by signalling its whole process group', async () => {
  expect(await plane.run(shell('trap "trap : TERM; kill 0" EXIT; sleep 60 & echo done'))).toMatchObject({
    status: 'succeeded',
  });
});

const hasJava = spawnSync('javac', ['-version']).status === 0;
if (!hasJava) process.stderr.write('Skipping the test of a hung JVM: there is no JDK on the PATH.\n');

(hasJava ? test.concurrent : test.skip)(
  "a JVM that leaks a pool is reaped, and the warning names the pool's threads",
  async () => {
    const source = `class Leak {
    public static void main(String[] args) {
      var pool = java.util.concurrent.Executors.newFixedThreadPool(2);
      for (int i = 0; i < 2; i++) pool.submit(() -> {});
      System.out.println("main is done");
    }
  }`;
    const file = path.join(folderWith({ 'Leak.java': source }), 'Leak.java');
    const { prefix } = await plane.client.upload([{ name: 'Leak.java', path: file }]);
    const command = { argv: ['java', 'Leak.java'], files: [`${prefix}Leak.java`] };
    const { id } = await plane.client.submitJob({ command, limits: { exitGraceSeconds: 1 } });
    await plane.untilLogged(id, /main is done/);

    await putModel((await plane.client.getJob(id)).attempts[0]);
    const job = await plane.untilStopped(id);

    expect(job).toMatchObject({ status: 'succeeded', attempts: [{ driver: 'reaped' }] });
    const { message } = job.warnings.find(({ code }) => code === 'DRIVER_REAPED');
    expect(message).toMatch(/pool-1-thread-1.*pool-1-thread-2/s);
  },
);

test.concurrent.each([
  ['ARTIFACT_MISSING', 'exit 0 without a model', 'pass', /model\.cbm/],
  ['ARTIFACT_INVALID', 'half a model', 'upload(model[: len(model) // 2])', /model\.cbm/],
  ['DRIVER_FAILED', 'a crash', 'raise ValueError("no such " + "band")', /ValueError: no such band/],
])('%s follows %s, without a retry', async (code, _, driver, message) => {
  const job = await plane.run(python(driver, { limits: { artifactWaitSeconds: 1 } }));

  expect(job).toMatchObject({ status: 'failed', error: { code, message: expect.stringMatching(message) } });
  expect(job.error.remedy).not.toBe('');
  expect([job.model, job.attempts.length]).toEqual([undefined, 1]);
});

test.concurrent('without the runner, a crash is still explained by the end of its log', async () => {
  const job = await plane.run(shell('echo "last $((6 * 7))" >&2; exit 3', { image: 'plain' }));

  expect(job.error).toMatchObject({ code: 'DRIVER_FAILED', message: expect.stringContaining('last 42') });
  expect(job.attempts).toMatchObject([{ exitCode: 3 }]);
});

test.concurrent('a program that does not exist fails by its name', async () => {
  const command = { argv: ['no-such-program'], image: 'plain' };

  const job = await plane.run({ command });

  expect(job).toMatchObject({
    status: 'failed',
    error: { message: expect.stringContaining('no-such-program') },
  });
  expect(job.attempts).toHaveLength(1);
});

test.concurrent('a stalled driver ends STALLED, and its stack is kept', async () => {
  const driver = 'def wait_for_tiles():\n    threading.Event().wait()\nwait_for_tiles()';
  const { id } = await plane.client.submitJob(python(driver, { limits: { stallSeconds: 4, attempts: 1 } }));
  const pid = await pidOf(plane, id);

  const job = await plane.untilStopped(id);

  expect(job).toMatchObject({
    status: 'failed',
    error: { code: 'STALLED' },
    attempts: [{ driver: 'reaped' }],
  });
  const stacks = await plane.readObject(`${job.attempts[0].outputUri}diagnostics/threads.txt`);
  expect(stacks.toString()).toContain('wait_for_tiles');
  expect(isAlive(pid)).toBe(false);
});

test.concurrent(
  'a driver that computes in silence for three times stallSeconds is left to finish',
  async () => {
    const driver = `
end = time.monotonic() + 18
while time.monotonic() < end:
    until = time.process_time() + 0.1
    while time.process_time() < until: pass
    time.sleep(0.2)`;

    const job = await plane.run(python(driver, { artifact: null, limits: { stallSeconds: 6 } }));

    expect(job).toMatchObject({ status: 'succeeded', attempts: [{ driver: 'exited', exitCode: 0 }] });
  },
);

test.concurrent('a driver that outlasts runSeconds ends TIMED_OUT', async () => {
  const { id } = await plane.client.submitJob(
    shell('exec sleep 600', { image: 'plain', limits: { runSeconds: 1 } }),
  );

  expect(await plane.untilStopped(id)).toMatchObject({
    error: { code: 'TIMED_OUT' },
    attempts: [{ driver: 'reaped' }],
  });
});

test.concurrent("a model that lands after its driver's exit makes the job succeed", async () => {
  const limits = { artifactWaitSeconds: 600 };
  const { id } = await plane.client.submitJob(
    shell('true', { artifact: 'model.cbm', image: 'plain', limits }),
  );
  const waiting = await plane.untilJob(id, (job) => job.attempts[0]?.driver === 'exited');
  expect(waiting.endedAt).toBeUndefined();

  await putModel(waiting.attempts[0]);

  expect(await plane.untilStopped(id)).toMatchObject({
    status: 'succeeded',
    model: { sizeBytes: MODEL.length },
  });
});

test.concurrent('a cancel ends a running job, and what its driver detached', async () => {
  const detach =
    'import subprocess\nprint("child", subprocess.Popen(["sleep", "600"], start_new_session=True).pid, flush=True)';
  const { id } = await plane.client.submitJob(python(`${detach}\ntime.sleep(600)`));
  const [, child] = await plane.untilLogged(id, /^child (\d+)$/m);

  await plane.client.cancelJob(id);

  expect(await plane.untilStopped(id)).toMatchObject({
    status: 'canceled',
    attempts: [{ driver: 'reaped' }],
  });
  expect([await pidOf(plane, id), Number(child)].filter(isAlive)).toEqual([]);
});
