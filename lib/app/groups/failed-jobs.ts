/** The jobs of a group that have failed: those with a record, and those that its budget kept from being launched. */
import { errorOf, haveOneCause } from '../../core/diagnosis/cause';
import {
  type Group,
  isBeingStopped,
  isOverBudget,
  MAX_RERUN_JOBS,
  memberId,
  parseMemberId,
  unlaunchedOf,
} from '../../core/records/group';
import { type Job, type JobError, OVER_BUDGET } from '../../core/records/job';
import { quote, refuse, rethrowUnder } from '../../core/spec/refusal';
import type { Ports } from '../ports';
import { countJobs, loadGroup } from '../stores/group-store';
import { loadJob, loadJobs } from '../stores/job-store';
import { type JobQuery, listJobs } from '../stores/search';
import { MAX_INLINE_BYTES } from './accept';
import { jobOfLine, readLines, resolverOf } from './lines';
import { CHUNK_JOBS } from './unlaunched';

const PAGE_JOBS = 1000;
const INDEX_LAG_MS = 700;
const MAX_LISTINGS = 3;

export type FailedJob = Pick<Job, 'id' | 'spec' | 'error' | 'partsFolder'>;

export type FailureFilter = Pick<JobQuery, 'code' | 'like'>;

/** The error of the job that stands for a cause. That of one which was never launched is its group's. */
export async function errorLike(ports: Ports, id: string): Promise<JobError> {
  const [job, member] = [await loadJob(ports, id), parseMemberId(id)];
  const group = !job && member ? await loadGroup(ports, member.groupId) : undefined;
  const isUnlaunched = member && group && member.index >= group.launched && member.index < group.total;
  const error = isUnlaunched ? group.error : job && errorOf(job);
  return error ?? refuse('like', `${quote(id)} is not the id of a job that has failed`);
}

async function listFailed(ports: Ports, group: Group, filter: FailureFilter): Promise<Job[]> {
  const jobs: Job[] = [];
  let cursor: string | undefined;
  do {
    const page = await listJobs(ports, { group, status: 'failed', ...filter, cursor, limit: PAGE_JOBS });
    if (jobs.push(...page.jobs) > 2 * MAX_RERUN_JOBS)
      refuse(
        'only',
        `more than ${2 * MAX_RERUN_JOBS} jobs of ${group.id} have failed. Name one code, or submit the file again`,
      );
    cursor = page.cursor;
  } while (cursor !== undefined);
  return jobs;
}

/** The counts are exact, so they show where the index has yet to catch up. */
async function recorded(ports: Ports, group: Group, filter: FailureFilter): Promise<Job[]> {
  const unlaunched = unlaunchedOf(group);
  const neverRan = unlaunched?.status === 'failed' ? unlaunched.count : 0;
  const expected = filter.code || filter.like ? 0 : (await countJobs(ports, group)).failed - neverRan;
  let jobs = await listFailed(ports, group, filter);
  for (let listings = 1; jobs.length < expected && listings < MAX_LISTINGS; listings++) {
    await ports.clock.sleep(INDEX_LAG_MS);
    jobs = await listFailed(ports, group, filter);
  }
  return jobs;
}

/** The jobs from where the launch was stopped, but for the few that got a record all the same. */
async function unlaunched(ports: Ports, group: Group, from: number): Promise<FailedJob[]> {
  const { id, fileKey, launched } = group;
  const file = await ports.blobs.head(fileKey);
  if (!file || file.sizeBytes - from > MAX_INLINE_BYTES) {
    const why = file ? 'are too large for a rerun' : 'are no longer stored';
    refuse('only', `the specs of ${id} that follow its first ${launched} ${why}. Submit them as a new group`);
  }
  const resolver = resolverOf(ports, group, file);
  const jobs: FailedJob[] = [];
  for (let position = from; position < file.sizeBytes;) {
    const lines = await readLines(ports, fileKey, file, position);
    for (const given of lines.flatMap((line) => jobOfLine(line, group) ?? [])) {
      const index = launched + jobs.length;
      const jobId = memberId(id, index);
      const spec = await resolver.resolve(given.spec, index).catch(rethrowUnder(jobId));
      jobs.push({ ...given, id: jobId, spec });
    }
    position = lines.at(-1)?.end ?? file.sizeBytes;
  }
  const records = await loadJobs(
    ports,
    jobs.slice(0, CHUNK_JOBS).map((job) => job.id),
  );
  return jobs.filter((job) => !records.has(job.id));
}

/** In the order of their lines. Of a launch that was stopped far from its end, only the jobs before that point. */
export async function failedJobs(
  ports: Ports,
  group: Group,
  filter: FailureFilter = {},
): Promise<FailedJob[]> {
  if (isOverBudget(group) && isBeingStopped(group))
    refuse('only', `${group.id} is still being stopped. Wait for it first`);
  let jobs: FailedJob[] = await recorded(ports, group, filter);
  const { code = OVER_BUDGET, like } = filter;
  const takesUnlaunched = code === OVER_BUDGET && (!like || haveOneCause(group.error, like));
  const { unlaunchedFrom: from, launched } = group;
  if (from !== undefined && group.total - launched > MAX_RERUN_JOBS)
    jobs = jobs.filter(({ id }) => id < memberId(group.id, launched));
  else if (from !== undefined && takesUnlaunched) jobs = [...jobs, ...(await unlaunched(ports, group, from))];
  return jobs.sort((a, b) => (a.id < b.id ? -1 : 1));
}
