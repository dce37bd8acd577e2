/** A plane's past, stored as its functions would have stored it. */
import { apiApp } from '../../lambdas/api/app';
import { chunks } from '../../lib/app/collections';
import { startGroup } from '../../lib/app/groups/control';
import { acceptJob } from '../../lib/app/jobs/accept';
import { saveGroup } from '../../lib/app/stores/group-store';
import { createJob, saveJobs } from '../../lib/app/stores/job-store';
import { memberId } from '../../lib/core/records/group';
import { newJob } from '../../lib/core/records/job';
import { parseSpec } from '../../lib/core/spec/spec';
import { caller, memoryServices } from './services';

export const SPEC = { command: { argv: ['work'] } };

export const failure = (code: string, message: string) => ({
  status: 'failed',
  error: { code, message, remedy: 'Mend it.' },
});

export const crash = (output: string) =>
  failure('DRIVER_FAILED', `The driver failed. Exit code 1.\nEnd of its output:\n${output}`);

/** Each job has run for a minute and succeeded, but for what `fieldsOf` gives it. */
export async function endedGroup(
  ports,
  total: number,
  fieldsOf = (_index: number): any => ({}),
  settings = {},
) {
  await ports.clock.sleep(1000);
  const id = `g${ports.clock.uniqueId()}`;
  const group = await startGroup(ports, { id, fileKey: '', total, ...settings }, []);
  const { createdAtMs } = group;
  const endedAtMs = createdAtMs + 60_000;
  const runs = [
    {
      id: 'b',
      state: 'stopped',
      submittedAtMs: createdAtMs,
      startedAtMs: createdAtMs,
      stoppedAtMs: endedAtMs,
    },
  ];
  const plain = parseSpec(SPEC);
  for (const indexes of chunks([...Array(total).keys()], 800)) {
    const changes = [];
    for (const index of indexes) {
      const { spec: given, ...fields } = fieldsOf(index);
      const spec = given ? parseSpec(given) : plain;
      const before = newJob(
        { id: memberId(id, index), spec, runner: true, group: { id, index }, createdAtMs },
        createdAtMs,
      );
      await createJob(ports, before);
      const attempts = [{ ...before.attempts[0], runs }];
      changes.push({
        before,
        after: { ...before, version: 2, status: 'succeeded', endedAtMs, attempts, due: undefined, ...fields },
      });
    }
    // The fake table holds a counter for a moment after each transaction.
    for (const some of chunks(changes, 32)) {
      await saveJobs(ports, some);
      await ports.clock.sleep(25);
    }
  }
  const settled = { ...group, version: 2, launched: total, phase: 'settled' as const, dueAtMs: undefined };
  await saveGroup(ports, settled);
  return settled;
}

/** The read units of each request, where one named job lies under a group of `size` with a few failures. */
export async function readsWith(size: number) {
  const services = memoryServices({ encodesRows: false });
  const { ports, world } = services;
  await acceptJob(ports, { ...SPEC, name: 'old', tags: { site: 'sinop' } });
  const { id } = await endedGroup(ports, size, (index) => (index < 7 ? crash('KeyError: 1') : {}), {
    name: 'tiles',
  });
  const call = caller(apiApp(services));
  async function reads(route: string, holds: (body) => boolean): Promise<number> {
    await ports.clock.sleep(1000);
    const before = world.table.units.read;
    const { body } = await call('GET', route);
    if (!holds(body)) throw new Error(`${route} gave ${JSON.stringify(body).slice(0, 300)}`);
    return world.table.units.read - before;
  }
  const isOld = ({ jobs }) => jobs.length === 1 && jobs[0].name === 'old';
  const figures = {
    name: await reads('/v1/jobs?name=old', isOld),
    search: await reads('/v1/jobs?search=OL', isOld),
    tag: await reads('/v1/jobs?tag=site=sinop', isOld),
    standalone: await reads('/v1/jobs?standalone=true', isOld),
    code: await reads('/v1/jobs?code=DRIVER_FAILED', ({ jobs }) => jobs.length === 7),
    groups: await reads('/v1/groups', ({ groups }) => groups[0].total === size),
    firstSummary: await reads(`/v1/groups/${id}`, ({ failures }) => failures[0].count === 7),
  };
  while ((await call('GET', `/v1/groups/${id}`)).body.uncounted) await ports.clock.sleep(1000);
  const summary = await reads(`/v1/groups/${id}`, ({ usage }) => usage.runSeconds === 60 * size);
  return { ...figures, summary };
}
