/** Runs those of a group's failed jobs again that still fail, as a new group. */
import pMap from 'p-map';
import { hasPassedOwnBudget } from '../../core/decision/budget';
import { type Group, memberId, unlaunchedOf } from '../../core/records/group';
import { refuseRerunOfParts } from '../../core/records/parts';
import { admitMember, MAX_INLINE_JOBS, rerunRequestSchema } from '../../core/spec/group-request';
import { dependenciesOf, withDependencies } from '../../core/spec/references';
import { parseOrRefuse, quote, refuse, rethrowUnder } from '../../core/spec/refusal';
import { parseSpec } from '../../core/spec/spec';
import { statesOf } from '../chains/dependencies';
import { successorsOf } from '../chains/follow-reruns';
import { PARALLEL } from '../collections';
import { createOnce } from '../jobs/idempotency';
import { InputCheck } from '../jobs/inputs';
import type { Ports } from '../ports';
import { loadGroup } from '../stores/group-store';
import { loadJobs } from '../stores/job-store';
import { addRerunNote, latestRuns, loadRerunNotes, noteReruns } from '../stores/rerun-store';
import { type Caller, writeGroupFile } from './accept';
import { startGroup } from './control';
import { errorLike, type FailedJob, failedJobs, type FailureFilter } from './failed-jobs';

const SUFFIX = ' (rerun)';
/** No request lasts this long. */
const REQUEST_MS = 35_000;

function nothingFailed(group: Group, { code, like }: FailureFilter): never {
  if (like) refuse('like', `no job of ${group.id} has failed in that way`);
  if (code !== undefined) refuse('code', `no job of ${group.id} has failed with ${quote(code)}`);
  if (unlaunchedOf(group)?.status !== 'failed') refuse('only', `no job of ${group.id} has failed`);
  return refuse('only', `the failed jobs of ${group.id} were never launched. Submit them as a new group`);
}

/** Leaves out the jobs whose latest rerun has succeeded, or is under way. `latest` is that rerun, or the job itself. */
async function stillFailing(
  ports: Ports,
  group: Group,
  filter: FailureFilter,
): Promise<(FailedJob & { latest: string })[]> {
  const failed = await failedJobs(ports, group, filter);
  if (failed.length === 0) nothingFailed(group, filter);
  const latestOf = await latestRuns(
    ports,
    failed.map(({ id }) => id),
  );
  const jobs = failed.map((job) => ({ ...job, latest: latestOf(job.id) }));
  const reruns = jobs.filter(({ id, latest }) => latest !== id).map(({ latest }) => latest);
  const states = await statesOf(ports, reruns);
  const failing = jobs.filter(({ id, latest }) => latest === id || states.get(latest)?.succeeded === false);
  if (failing.length > 0) return failing;
  const open = reruns.length - states.size;
  const how =
    open === 0 ? 'has succeeded in a rerun' : `has been run again, and ${open} of those runs have yet to end`;
  return refuse('only', `each of these jobs ${how}. \`catherd status ${group.id}\` names the reruns`);
}

/**
 * A job that waited for one that has failed waits for its rerun, here or elsewhere. Where there is none, the job is left out,
 * since it would fail at once. Those that run again here keep their old ids for now.
 */
async function withAChance<One extends FailedJob>(ports: Ports, jobs: readonly One[]): Promise<One[]> {
  const successors = await successorsOf(ports, [
    ...new Set(jobs.flatMap(({ spec }) => dependenciesOf(spec))),
  ]);
  const again = new Map<string, One>();
  let why: string | undefined;
  // A job can only wait for an earlier line of its own group.
  for (const job of jobs) {
    let isBlocked = false;
    const spec = withDependencies(job.spec, (id) => {
      const successor = (!again.has(id) && successors.get(id)) || { ids: [id] };
      if ('ids' in successor) return successor.ids;
      [isBlocked, why] = [true, why ?? successor.why];
      return [id];
    });
    if (!isBlocked) again.set(job.id, { ...job, spec });
  }
  if (again.size === 0)
    refuse('only', `each of these jobs waits for something that cannot succeed, the first for ${why}`);
  return [...again.values()];
}

/** A job that its own budget has stopped would be stopped there again. Any other keeps its guard against running away. */
async function withBudgetsRaised<One extends FailedJob & { latest: string }>(
  ports: Ports,
  jobs: One[],
  maxUsd?: number,
): Promise<One[]> {
  if (maxUsd === undefined) return jobs;
  const isLower = ({ spec }: One): boolean => (spec.limits.maxUsd ?? Infinity) < maxUsd;
  const reruns = await loadJobs(
    ports,
    jobs.filter((job) => isLower(job) && job.latest !== job.id).map(({ latest }) => latest),
  );
  return jobs.map((job) =>
    isLower(job) && [job, reruns.get(job.latest) ?? {}].some(hasPassedOwnBudget)
      ? { ...job, spec: { ...job.spec, limits: { ...job.spec.limits, maxUsd } } }
      : job,
  );
}

/** Checks again what may have changed: the plane and, in a list of usual size, the inputs. */
async function assertRunnable(
  ports: Ports,
  jobs: readonly FailedJob[],
  group: Pick<Group, 'maxUsd'>,
): Promise<void> {
  const inputs = new InputCheck(ports);
  const check = async (job: FailedJob): Promise<void> => {
    const spec = admitMember(parseSpec(job.spec), group, ports.config);
    if (jobs.length <= MAX_INLINE_JOBS) await inputs.assertExist(spec);
  };
  await pMap(jobs, (job) => check(job).catch(rethrowUnder(job.id)), PARALLEL);
}

/**
 * Of two requests at once, each would find the same jobs failing. So this is called before they are looked for, and what it
 * gives refuses the new group's id if another request has been at work since.
 */
async function guardAgainstRivals(
  ports: Ports,
  { id: groupId }: Group,
): Promise<(id: string) => Promise<void>> {
  const notes = (await loadRerunNotes(ports, [groupId]))(groupId);
  const last = notes.ids.at(-1);
  const isPending =
    last && ports.clock.now() - notes.notedAtMs < REQUEST_MS && !(await loadGroup(ports, last));
  return async (id) => {
    if ((isPending && last !== id) || !(await addRerunNote(ports, groupId, notes, id)))
      refuse('only', `another rerun of ${groupId} is being started. Try again in a minute`);
  };
}

/** Throws a `Refusal`, and then has started nothing. */
export function rerunGroup(ports: Ports, group: Group, body: unknown, caller: Caller = {}): Promise<Group> {
  const request = parseOrRefuse(rerunRequestSchema, body);
  if (group.partsOf) refuseRerunOfParts(group.partsOf.jobId);
  const { code, maxUsd = group.maxUsd } = request;
  const { id: rerunOf, tags, maxInFlight, reuseContainers } = group;
  // The first group keeps its name, since that means the newest group that has it.
  const name = group.name?.endsWith(SUFFIX) ? group.name : group.name && group.name + SUFFIX;
  const settings = {
    name,
    tags,
    rerunOf,
    maxInFlight,
    maxUsd,
    reuseContainers,
    submittedBy: caller.submittedBy,
  };
  return createOnce(ports, {
    kind: 'g',
    idempotencyKey: caller.idempotencyKey,
    request: { rerunOf, code, like: request.like, maxUsd: request.maxUsd },
    load: (id) => loadGroup(ports, id),
    prepare: async () => {
      const like = request.like === undefined ? undefined : await errorLike(ports, request.like);
      const reserve = await guardAgainstRivals(ports, group);
      const failing = await withAChance(ports, await stillFailing(ports, group, { code, like }));
      const jobs = await withBudgetsRaised(ports, failing, request.maxUsd);
      await assertRunnable(ports, jobs, settings);
      const names = jobs.length <= MAX_INLINE_JOBS ? jobs.map(({ spec }) => spec.name) : [];
      return async (id) => {
        const renamed = new Map(jobs.map((job, index) => [job.id, memberId(id, index)]));
        const specs = jobs.map(({ spec, partsFolder, latest }) => ({
          ...withDependencies(spec, (old) => [renamed.get(old) ?? old]),
          partsFolder,
          rerunOf: latest,
        }));
        const fileKey = await writeGroupFile(ports, specs);
        await reserve(id);
        await noteReruns(ports, new Map(jobs.map(({ latest }, index) => [latest, memberId(id, index)])));
        return startGroup(ports, { id, ...settings, fileKey, total: jobs.length }, names);
      };
    },
  });
}
