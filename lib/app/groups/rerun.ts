/** Runs a group's failed jobs again, as a new group. */
import pMap from 'p-map';
import { type Group, memberId, unlaunchedOf } from '../../core/records/group';
import type { Job } from '../../core/records/job';
import { admit } from '../../core/spec/admission';
import { MAX_GRID_JOBS, MAX_INLINE_JOBS, rerunRequestSchema } from '../../core/spec/group-request';
import { dependenciesOf, MemberNames, referencesOf, withIds } from '../../core/spec/references';
import { parseOrRefuse, quote, refuse, rethrowUnder } from '../../core/spec/refusal';
import { parseSpec, type Spec } from '../../core/spec/spec';
import { findDependencies } from '../chains/dependencies';
import { Resolver } from '../chains/resolve';
import { PARALLEL } from '../collections';
import { createOnce } from '../jobs/idempotency';
import { InputCheck } from '../jobs/inputs';
import type { Ports } from '../ports';
import { countJobs, loadGroup } from '../stores/group-store';
import { listJobs } from '../stores/search';
import { type Caller, startGroup, writeGroupFile } from './accept';

const PAGE_JOBS = 1000;
const INDEX_LAG_MS = 700;
const MAX_LISTINGS = 3;
const SUFFIX = ' (rerun)';

async function listFailed(ports: Ports, group: Group, code?: string): Promise<Job[]> {
  const jobs: Job[] = [];
  let cursor: string | undefined;
  do {
    const page = await listJobs(ports, { group, status: 'failed', code, cursor, limit: PAGE_JOBS });
    if (jobs.push(...page.jobs) > MAX_GRID_JOBS)
      refuse('only', `more than ${MAX_GRID_JOBS} jobs have failed. Name one code, or submit the file again`);
    cursor = page.cursor;
  } while (cursor !== undefined);
  return jobs.reverse();
}

/** In the order of their lines. The counts are exact, so they show where the index has yet to catch up. */
async function failedJobs(ports: Ports, group: Group, code?: string): Promise<Job[]> {
  const unlaunched = unlaunchedOf(group);
  const neverRan = unlaunched?.status === 'failed' ? unlaunched.count : 0;
  const expected = code === undefined ? (await countJobs(ports, group)).failed - neverRan : 0;
  let jobs = await listFailed(ports, group, code);
  for (let listings = 1; jobs.length < expected && listings < MAX_LISTINGS; listings++) {
    await ports.clock.sleep(INDEX_LAG_MS);
    jobs = await listFailed(ports, group, code);
  }
  if (jobs.length > 0) return jobs;
  if (code !== undefined) refuse('code', `no job of ${group.id} has failed with ${quote(code)}`);
  return refuse(
    'only',
    neverRan > 0
      ? `the failed jobs of ${group.id} were never launched. Submit them as a new group`
      : `no job of ${group.id} has failed`,
  );
}

/** Leaves out the jobs that wait for a failure which is not run again, since they would fail at once. */
async function withAChance(ports: Ports, jobs: readonly Job[]): Promise<Job[]> {
  const waiters = jobs.map((job) => ({ ...job, awaiting: dependenciesOf(job.spec) }));
  const states = await findDependencies(ports, waiters);
  const again = new Set<string>();
  // A job can only wait for an earlier line of its own group.
  for (const { id, awaiting } of waiters)
    if (awaiting.every((one) => again.has(one) || states.get(one)?.succeeded !== false)) again.add(id);
  if (again.size === 0)
    refuse(
      'only',
      'each of these jobs waits for another that has failed or was canceled. Run that one again too',
    );
  return jobs.filter(({ id }) => again.has(id));
}

/** Checks again what may have changed: the plane, what the jobs wait for, and, in a list of usual size, their inputs. */
async function assertRunnable(ports: Ports, jobs: readonly Job[]): Promise<void> {
  const [inputs, resolver] = [
    new InputCheck(ports),
    new Resolver(ports, { id: '', names: () => new MemberNames([]) }),
  ];
  const check = async (job: Job): Promise<void> => {
    const spec = admit(parseSpec(job.spec), ports.config);
    if (jobs.length <= MAX_INLINE_JOBS) await inputs.assertExist(spec);
    await resolver.resolve(spec);
  };
  await pMap(jobs, (job) => check(job).catch(rethrowUnder(job.id)), PARALLEL);
}

/** A job that waited for another that is run again waits for the new one. */
function specsFor(groupId: string, jobs: readonly Job[]): Spec[] {
  const renamed = new Map(jobs.map((job, index) => [job.id, memberId(groupId, index)]));
  return jobs.map(({ spec }) => {
    if (!dependenciesOf(spec).some((id) => renamed.has(id))) return spec;
    const ids = new Map(referencesOf(spec).map(({ field, to }) => [field, renamed.get(to) ?? to]));
    return withIds(spec, (field) => ids.get(field) ?? '');
  });
}

/** Throws a `Refusal`, and then has started nothing. */
export function rerunGroup(ports: Ports, group: Group, body: unknown, caller: Caller = {}): Promise<Group> {
  const { code } = parseOrRefuse(rerunRequestSchema, body);
  const { id: rerunOf, tags, maxInFlight, reuseContainers } = group;
  // The first group keeps its name, since that means the newest group that has it.
  const name = group.name?.endsWith(SUFFIX) ? group.name : group.name && group.name + SUFFIX;
  const settings = { name, tags, rerunOf, maxInFlight, reuseContainers, submittedBy: caller.submittedBy };
  return createOnce(ports, {
    kind: 'g',
    idempotencyKey: caller.idempotencyKey,
    request: { rerunOf, code },
    load: (id) => loadGroup(ports, id),
    prepare: async () => {
      const jobs = await withAChance(ports, await failedJobs(ports, group, code));
      await assertRunnable(ports, jobs);
      const names = jobs.length <= MAX_INLINE_JOBS ? jobs.map(({ spec }) => spec.name) : [];
      return async (id) => {
        const fileKey = await writeGroupFile(ports, specsFor(id, jobs));
        return startGroup(ports, { id, ...settings, fileKey, total: jobs.length }, names);
      };
    },
  });
}
