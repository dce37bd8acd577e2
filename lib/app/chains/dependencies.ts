/** Finds out how the jobs and groups stand that others wait for. Each is read once, however many wait. */
import pMap from 'p-map';
import { outputPrefix } from '../../core/bucket/layout';
import type { Dependency } from '../../core/decision/observations';
import { hideUrlSecrets } from '../../core/diagnosis/redact';
import { type Group, parseMemberId, statusOf, unlaunchedOf } from '../../core/records/group';
import { isGroupId } from '../../core/records/ids';
import { isFinal, type Job, type PinnedInput } from '../../core/records/job';
import { type Reference, referencesOf } from '../../core/spec/references';
import { quote } from '../../core/spec/refusal';
import { artifactOf } from '../../core/spec/spec';
import { groupBy } from '../../core/group-by';
import { PARALLEL } from '../collections';
import type { Ports } from '../ports';
import { countJobs, loadGroups } from '../stores/group-store';
import { loadJobs } from '../stores/job-store';

const titleOf = (id: string, name?: string): string => (name ? `${id} (${quote(hideUrlSecrets(name))})` : id);
const failed = (title: string, how: string): Dependency => ({ succeeded: false, why: `${title}, ${how}` });
const GONE = 'of which there is no record any more';

export const findDependencies = (ports: Ports, waiters: readonly Job[]): Promise<Map<string, Dependency>> =>
  statesOf(ports, [...new Set(waiters.flatMap((job) => job.awaiting ?? []))], waiters);

/** One that is absent is still under way. The files are those that `waiters` name. */
export async function statesOf(
  ports: Ports,
  ids: readonly string[],
  waiters: readonly Job[] = [],
): Promise<Map<string, Dependency>> {
  if (ids.length === 0) return new Map();
  // Groups first: a job that has no record after its group's launch has ended will never get one.
  const groupIds = ids.flatMap((id) => (isGroupId(id) ? id : (parseMemberId(id)?.groupId ?? [])));
  const groups = await loadGroups(ports, groupIds);
  const jobs = await loadJobs(
    ports,
    ids.filter((id) => !isGroupId(id)),
  );
  const references = groupBy(
    waiters.flatMap((job) => referencesOf(job.spec)),
    ({ to }) => to,
  );

  const stateOf = async (id: string): Promise<Dependency | undefined> => {
    const [job, group] = [jobs.get(id), groups.get(parseMemberId(id)?.groupId ?? id)];
    if (job) return jobState(ports, job, references.get(id) ?? []);
    if (!group) return failed(id, GONE);
    return isGroupId(id) ? groupState(ports, group) : unlaunchedState(id, group);
  };
  const states = await pMap(ids, stateOf, PARALLEL);
  return new Map(ids.flatMap((id, i) => (states[i] ? [[id, states[i]]] : [])));
}

/** Undefined while all may yet succeed. */
export async function groupState(ports: Ports, group: Group): Promise<Dependency | undefined> {
  const counts = await countJobs(ports, group);
  const [status, title] = [statusOf(group, counts), `group ${titleOf(group.id, group.name)}`];
  if (status === 'rejected' || status === 'canceled') return failed(title, `which was ${status}`);
  if (counts.failed > 0) return failed(title, `in which ${counts.failed} of ${group.total} jobs failed`);
  if (counts.canceled > 0)
    return failed(title, `in which ${counts.canceled} of ${group.total} jobs were canceled`);
  return status === 'done' ? { succeeded: true, files: new Map() } : undefined;
}

function unlaunchedState(id: string, group: Group): Dependency | undefined {
  if ((parseMemberId(id)?.index ?? 0) < group.launched) return failed(id, GONE);
  if (unlaunchedOf(group)?.status === 'queued') return undefined;
  return failed(id, `which was never launched, since its group ${group.error ? 'failed' : 'was canceled'}`);
}

async function jobState(
  ports: Ports,
  job: Job,
  references: readonly Reference[],
): Promise<Dependency | undefined> {
  const title = `job ${titleOf(job.id, job.spec.name)}`;
  if (!isFinal(job.status)) return undefined;
  if (job.status !== 'succeeded')
    return failed(title, job.error ? `which failed with ${job.error.code}` : 'which was canceled');
  const files = new Map<string, PinnedInput | string>();
  for (const { location, file, pattern } of references) {
    if (location === undefined || files.has(location)) continue;
    const lack =
      file === undefined ? (artifactOf(job.spec)?.noun ?? 'model') : `file ${quote(file)} among its outputs`;
    const why = job.unreadable ? `its record is unreadable, and names no ${lack}` : `has no ${lack}`;
    const found = pattern
      ? await folderOf(ports, job, pattern.folder, pattern.rest)
      : ((await fileOf(ports, job, file)) ?? (await folderOf(ports, job, file)));
    files.set(location, found ? { ...found, jobName: job.spec.name } : `${title} succeeded, but ${why}`);
  }
  return { succeeded: true, files };
}

/** The version that was there when the job succeeded. A file that came later is taken as it is now. */
async function fileOf(ports: Ports, job: Job, file?: string): Promise<PinnedInput | undefined> {
  const attempt = job.attempts[(job.artifact?.attempt ?? job.attempts.length) - 1];
  const key = outputPrefix(job.id, attempt?.number ?? 1) + (file ?? '');
  const verified = file === undefined ? job.artifact : key === job.artifact?.key && job.artifact;
  if (verified) return { key: verified.key, versionId: verified.versionId, sizeBytes: verified.sizeBytes };
  if (file === undefined) return undefined;
  const found =
    attempt?.outputs?.find(({ name }) => name === file) ??
    (await ports.blobs.versionAt(key, job.endedAtMs ?? Infinity)) ??
    (await ports.blobs.latestVersions(key, 1)).find((version) => version.key === key);
  return found && { key, versionId: found.versionId, sizeBytes: found.sizeBytes };
}

/** Its files are listed by whoever reads it, and taken as they are then. `pattern` picks among them. */
async function folderOf(
  ports: Ports,
  job: Job,
  name?: string,
  pattern = '',
): Promise<PinnedInput | undefined> {
  if (name === undefined) return undefined;
  const key = `${outputPrefix(job.id, job.artifact?.attempt ?? job.attempts.length)}${name && `${name.replace(/\/$/, '')}/`}`;
  const [first] = await ports.blobs.latestVersions(key, 1);
  return first && { key: key + pattern, sizeBytes: 0 };
}
