/** The status of each of a job's parts. It comes from the list index, so that thousands of records need not be read. */
import pMap from 'p-map';
import { type Group, memberId, unlaunchedOf } from '../../core/records/group';
import { JOB_STATUSES, type JobStatus } from '../../core/records/job';
import { PARALLEL } from '../collections';
import type { Ports } from '../ports';
import { countJobs } from '../stores/group-store';
import { subjectOf } from '../stores/index-store';
import { loadJobs, statusPartitions } from '../stores/job-store';
import { membersPrefix } from '../stores/search';

const MAX_RECORDS = 100;

/** In the order of the group's jobs. The index may lag a moment behind the records. */
export async function partStatuses(ports: Ports, group: Group): Promise<JobStatus[]> {
  const { id, total, launched, createdAtMs } = group;
  if ((await countJobs(ports, group)).succeeded === total) return Array<JobStatus>(total).fill('succeeded');

  const prefix = membersPrefix(createdAtMs, id);
  const lists = JOB_STATUSES.flatMap((status) =>
    statusPartitions(status, true).map((partition) => ({ status, partition })),
  );
  const listed = await pMap(
    lists,
    async ({ status, partition }) => {
      const entries = await ports.table.list({ partition, prefix, limit: total });
      return entries.map(({ sort }) => [subjectOf(sort).id, status] as const);
    },
    PARALLEL,
  );
  // A part that is changing its status can stand in two partitions, of which the later counts, or in none.
  const statuses = new Map<string, JobStatus>(listed.flat());
  const ids = Array.from({ length: total }, (_, index) => memberId(id, index));
  const missing = ids.slice(0, launched).filter((one) => !statuses.has(one));
  for (const [one, { status }] of await loadJobs(ports, missing.slice(0, MAX_RECORDS)))
    statuses.set(one, status);
  const withoutRecord = unlaunchedOf(group)?.status ?? 'queued';
  return ids.map((one) => statuses.get(one) ?? withoutRecord);
}
