/** Presigned URLs for uploads. Every reader of a job sees its folder's name, which must not let them replace its inputs. */
import { sha256 } from '../../lib/app/digest';
import { DAY_MS } from '../../lib/app/stores/retention';
import { MAX_UPLOAD_FILES, type Upload, type UploadRequest } from '../../lib/core/api/schemas';
import { MAX_KEY_BYTES, PREFIX, s3Uri } from '../../lib/core/bucket/layout';
import { refuse } from '../../lib/core/spec/refusal';
import type { Services } from '../../lib/http/ports';

interface Folder {
  readonly prefix: string;
  readonly uploadId?: string;
  /** The sizes of the objects that need not be sent again. */
  readonly stored?: ReadonlyMap<string, number>;
}

/** Named by the hash of a secret. */
function privateFolder({ ports }: Services, uploadId = ports.clock.uniqueId()): Folder {
  return { uploadId, prefix: `${PREFIX.uploads}${sha256(uploadId).slice(0, 20)}/` };
}

/** Named by the hash of its contents, and S3 takes no others there. The name is longer than any private one. */
async function contentFolder({ ports, files }: Services, request: UploadRequest): Promise<Folder> {
  const contents = request.files.map((file) => JSON.stringify([file.name, file.sizeBytes, file.sha256]));
  const prefix = `${PREFIX.uploads}${sha256(contents.sort().join()).slice(0, 32)}/`;
  const { entries } = await files.list(prefix, MAX_UPLOAD_FILES);
  // An older object could expire under the job. Sending it again renews it.
  const freshFromMs = ports.clock.now() - (ports.config.uploadRetentionDays * DAY_MS) / 2;
  const fresh = entries.filter(({ writtenAtMs }) => writtenAtMs >= freshFromMs);
  return { prefix, stored: new Map(fresh.map(({ key, sizeBytes }) => [key, sizeBytes])) };
}

export async function startUpload(services: Services, request: UploadRequest): Promise<Upload> {
  const { bucket } = services.ports.config;
  const isHashed = request.uploadId === undefined && request.files.every((file) => file.sha256);
  const { prefix, uploadId, stored } = isHashed
    ? await contentFolder(services, request)
    : privateFolder(services, request.uploadId);
  const signed = request.files.map(async (file, index) => {
    const { name, sizeBytes } = file;
    const key = prefix + name;
    if (Buffer.byteLength(key) > MAX_KEY_BYTES) refuse(`files[${index}].name`, 'is too long for an S3 key');
    const write = await services.files.signWrite(key, sizeBytes, file.sha256);
    return { name, uri: s3Uri(bucket, key), ...write, stored: stored?.get(key) === sizeBytes || undefined };
  });
  return { uploadId, prefix: s3Uri(bucket, prefix), files: await Promise.all(signed) };
}
