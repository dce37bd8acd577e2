/** The files that an attempt wrote. */
import pMap from 'p-map';
import { PARALLEL } from '../app/collections';
import type { Job } from '../core/records/job';
import { MAX_KEY_BYTES, outputPrefix } from '../core/bucket/layout';
import type { FileEntry, Services } from './ports';

export interface Output {
  readonly name: string;
  readonly key: string;
  readonly sizeBytes: number;
  readonly versionId?: string;
  readonly sha256?: string;
}

/** A presigned URL takes some 1.5 KB, and a reply at most 6 MB. */
const PAGE_FILES = 500;

/** The attempt's artifact as it was verified, whatever has been written over it since. */
export function verifiedOutput({ id, artifact }: Job, attempt: number): Output | undefined {
  if (artifact?.attempt !== attempt) return undefined;
  const { key, sizeBytes, versionId, sha256 } = artifact;
  return { name: key.slice(outputPrefix(id, attempt).length), key, sizeBytes, versionId, sha256 };
}

/** The version of a file that was pinned when the job succeeded. A file that came later has none. */
export function pinnedOutput(job: Job, attempt: number, name: string): Output | undefined {
  const artifact = verifiedOutput(job, attempt);
  if (name === artifact?.name) return artifact;
  const pinned = job.attempts[attempt - 1]?.outputs?.find((output) => output.name === name);
  return pinned && { ...pinned, key: outputPrefix(job.id, attempt) + name };
}

/** A record pins only so many files. For any other that has been written over since the success, S3 is asked. */
async function unpinned({ ports }: Services, job: Job, entry: FileEntry): Promise<Omit<Output, 'name'>> {
  const { status, endedAtMs = Infinity } = job;
  if (status !== 'succeeded' || entry.writtenAtMs <= endedAtMs) return entry;
  return (await ports.blobs.versionAt(entry.key, endedAtMs)) ?? entry;
}

/** The first page starts with the verified artifact. `next` is the `after` of the page that follows. */
export async function listOutputs(
  services: Services,
  job: Job,
  attempt: number,
  after?: string,
): Promise<{ outputs: Output[]; next?: string }> {
  const prefix = outputPrefix(job.id, attempt);
  const { entries, more } = await services.files.list(prefix, PAGE_FILES, after && prefix + after);
  const listed = await pMap(
    entries,
    async (entry): Promise<Output> => {
      const name = entry.key.slice(prefix.length);
      return pinnedOutput(job, attempt, name) ?? { ...(await unpinned(services, job, entry)), name };
    },
    PARALLEL,
  );
  const artifact = verifiedOutput(job, attempt);
  const others = listed.filter(({ key }) => key !== artifact?.key && !key.endsWith('/'));
  return {
    outputs: artifact && after === undefined ? [artifact, ...others] : others,
    next: more ? listed.at(-1)?.name : undefined,
  };
}

/** The output of exactly this name. Of all keys that start with a name, S3 lists that name first. */
export async function outputNamed(
  services: Services,
  job: Job,
  attempt: number,
  name: string,
): Promise<Output | undefined> {
  const pinned = pinnedOutput(job, attempt, name);
  const key = outputPrefix(job.id, attempt) + name;
  if (pinned || name.endsWith('/') || Buffer.byteLength(key) > MAX_KEY_BYTES) return pinned;
  const [entry] = (await services.files.list(key, 1)).entries;
  return entry?.key === key ? { ...(await unpinned(services, job, entry)), name } : undefined;
}
