import { verifyModel } from '../../lib/core/cbm';
import type { Artifact } from '../../lib/core/decision/observations';
import type { Job } from '../../lib/core/job';
import { outputPrefix } from '../../lib/core/layout';
import { artifactOf } from '../../lib/core/spec';
import { sha256 } from './digest';
import { type Plane, Rejected } from './ports';

/** Up to this size one read serves all: it is quicker than several ranges, and gives the SHA-256 as well. */
const WHOLE_READ_BYTES = 1024 * 1024;

/** Looks for an attempt's model, and verifies it whoever wrote it. */
export async function findArtifact(plane: Plane, job: Job, attempt: number): Promise<Artifact | null> {
  try {
    return await readArtifact(plane, job, attempt);
  } catch (error) {
    // A driver can write what we may never read: in an archive's storage class, or under a key of its own.
    if (error instanceof Rejected) return { valid: false, unreadable: true, reason: error.message };
    throw error;
  }
}

async function readArtifact({ blobs }: Plane, job: Job, attempt: number): Promise<Artifact | null> {
  const key = outputPrefix(job.id, attempt) + (artifactOf(job.spec) ?? '');
  const info = await blobs.head(key);
  if (!info) return null;

  // Each read names the ETag, so all of them are of the version that is recorded.
  const { sizeBytes, etag, versionId, writtenAtMs } = info;
  const whole =
    sizeBytes > 0 && sizeBytes <= WHOLE_READ_BYTES
      ? await blobs.readRange(key, etag, 0, sizeBytes)
      : undefined;
  const verdict = await verifyModel(sizeBytes, (offset, length) =>
    whole
      ? Promise.resolve(whole.subarray(offset, offset + length))
      : blobs.readRange(key, etag, offset, length),
  );
  if (!verdict.valid) return verdict;

  const digest = info.sha256 ?? (whole && sha256(whole));
  return { valid: true, model: { attempt, key, versionId, sizeBytes, sha256: digest, writtenAtMs } };
}
