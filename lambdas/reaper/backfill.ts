/** Enters in the index the records that were stored before there was one. Groups are found through their jobs. */
import pMap from 'p-map';
import { PARALLEL } from '../../lib/app/collections';
import { activeGroups } from '../../lib/app/groups/unlaunched';
import type { Ports } from '../../lib/app/ports';
import { indexGroup, loadGroups } from '../../lib/app/stores/group-store';
import { indexJob } from '../../lib/app/stores/job-store';
import { listJobs, membersPrefix } from '../../lib/app/stores/search';
import type { Backfill } from '../../lib/app/stores/sweep-store';
import type { Group } from '../../lib/core/records/group';

const PAGE_JOBS = 200;
/** A stack update replaces the functions one by one, so a second pass takes what the old ones stored meanwhile. */
const SECOND_PASS_AFTER_MS = 600_000;

const indexGroups = (ports: Ports, groups: Iterable<Group>): Promise<unknown> =>
  pMap(groups, (group) => (group.indexed ? undefined : indexGroup(ports, group)), PARALLEL);

/** Gives the cursor to go on with. */
async function indexPage(ports: Ports, { cursor, passes, beganAtMs }: Backfill): Promise<string | undefined> {
  if (cursor === undefined) await indexGroups(ports, await activeGroups(ports));
  const sinceMs = passes === 0 ? 0 : beganAtMs;
  const page = await listJobs(ports, { cursor, sinceMs, limit: PAGE_JOBS });
  const groups = await loadGroups(ports, [...new Set(page.jobs.flatMap((job) => job.group?.id ?? []))]);
  await indexGroups(ports, groups.values());
  const older = page.jobs.filter((job) => !groups.get(job.group?.id ?? '')?.indexed);
  await pMap(older, (job) => indexJob(ports, job), PARALLEL);
  const last = groups.get(page.jobs.at(-1)?.group?.id ?? '');
  return page.cursor && last?.indexed ? membersPrefix(last.createdAtMs, last.id) : page.cursor;
}

/** A page that fails is left for the next sweep. Nothing that a job needs depends on this. */
export async function backfill(
  ports: Ports,
  last: Backfill | undefined,
  deadlineMs: number,
): Promise<Backfill> {
  const { clock } = ports;
  let state = last ?? { beganAtMs: clock.now(), passes: 0 };
  const isDue = ({ passes, beganAtMs }: Backfill): boolean =>
    passes === 0 || (passes === 1 && clock.now() >= beganAtMs + SECOND_PASS_AFTER_MS);
  try {
    while (isDue(state) && clock.now() < deadlineMs) {
      const cursor = await indexPage(ports, state);
      state = { ...state, cursor, passes: state.passes + (cursor === undefined ? 1 : 0) };
    }
  } catch (error) {
    ports.telemetry.warn('Could not index older records', { error });
  }
  return state;
}
