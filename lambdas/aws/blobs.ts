import {
  CopyObjectCommand,
  GetObjectCommand,
  HeadObjectCommand,
  ListObjectsV2Command,
  PutObjectCommand,
  type S3Client,
} from '@aws-sdk/client-s3';
import type { z } from 'zod';
import type { S3Location } from '../../lib/core/layout';
import { type BlobInfo, type Blobs, Rejected } from '../control/ports';
import { httpStatusOf } from './errors';

const MAX_JSON_BYTES = 8 * 1024 * 1024;
const COPY_TIMEOUT_MS = 100_000;

/** S3's answer to what is wrong with the object or our rights, rather than with the moment. */
const isRefusal = (error: unknown): boolean => [400, 403].includes(httpStatusOf(error) ?? 0);

function rethrowRefusal(error: unknown): never {
  if (!isRefusal(error)) throw error;
  throw new Rejected(`S3 answered ${httpStatusOf(error)} (${String(error)})`, { cause: error });
}

/** Undefined for a 404 alone. A 403 is never proof that something is missing. */
const unlessMissing = <T>(call: Promise<T>): Promise<T | undefined> =>
  call.catch((error: unknown) => (httpStatusOf(error) === 404 ? undefined : rethrowRefusal(error)));

export class S3Blobs implements Blobs {
  constructor(
    private readonly client: S3Client,
    private readonly bucket: string,
  ) {}

  async head(key: string): Promise<BlobInfo | undefined> {
    const head = await unlessMissing(
      this.client.send(new HeadObjectCommand({ Bucket: this.bucket, Key: key, ChecksumMode: 'ENABLED' })),
    );
    if (!head) return undefined;
    // A multipart upload's checksum is of its parts' checksums, and ends in their count.
    const sha256 =
      head.ChecksumType === 'COMPOSITE' || head.ChecksumSHA256?.includes('-')
        ? undefined
        : head.ChecksumSHA256;
    return {
      sizeBytes: head.ContentLength ?? 0,
      etag: head.ETag ?? '',
      writtenAtMs: head.LastModified?.getTime() ?? 0,
      versionId: head.VersionId,
      sha256: sha256 && Buffer.from(sha256, 'base64').toString('hex'),
    };
  }

  async readJson<T>(
    key: string,
    schema: z.ZodType<T>,
  ): Promise<{ value: T; writtenAtMs: number } | undefined> {
    const object = await unlessMissing(
      this.client.send(new GetObjectCommand({ Bucket: this.bucket, Key: key })),
    );
    if (!object?.Body) return undefined;
    if ((object.ContentLength ?? 0) > MAX_JSON_BYTES) {
      await object.Body.transformToWebStream().cancel();
      return undefined;
    }
    const text = await object.Body.transformToString();
    try {
      return { value: schema.parse(JSON.parse(text)), writtenAtMs: object.LastModified?.getTime() ?? 0 };
    } catch {
      return undefined;
    }
  }

  async readRange(key: string, etag: string, offset: number, length: number): Promise<Uint8Array> {
    const Range = `bytes=${offset}-${offset + length - 1}`;
    const object = await this.client
      .send(new GetObjectCommand({ Bucket: this.bucket, Key: key, IfMatch: etag, Range }))
      .catch(rethrowRefusal);
    return (await object.Body?.transformToByteArray()) ?? new Uint8Array();
  }

  async write(key: string, text: string): Promise<void> {
    await this.client.send(new PutObjectCommand({ Bucket: this.bucket, Key: key, Body: text }));
  }

  async writeIfAbsent(key: string, text: string): Promise<void> {
    try {
      await this.client.send(
        new PutObjectCommand({ Bucket: this.bucket, Key: key, Body: text, IfNoneMatch: '*' }),
      );
    } catch (error) {
      if (httpStatusOf(error) !== 412) throw error;
    }
  }

  async copy(source: S3Location, key: string, maxBytes: number): Promise<void> {
    try {
      const head = await this.client.send(new HeadObjectCommand({ Bucket: source.bucket, Key: source.key }));
      const bytes = head.ContentLength ?? 0;
      if (bytes > maxBytes) throw new Rejected(`it has ${bytes} bytes, and at most ${maxBytes} are allowed`);
      const command = new CopyObjectCommand({
        Bucket: this.bucket,
        Key: key,
        CopySource: `${source.bucket}/${source.key.split('/').map(encodeURIComponent).join('/')}`,
        CopySourceIfMatch: head.ETag,
        // Copying the tags would need two more grants.
        TaggingDirective: 'REPLACE',
      });
      await this.client.send(command, { requestTimeout: COPY_TIMEOUT_MS });
    } catch (error) {
      if (httpStatusOf(error) === 404) throw new Rejected('there is no such object', { cause: error });
      rethrowRefusal(error);
    }
  }

  async exists({ bucket, key }: S3Location): Promise<boolean> {
    const firstKey = async (Prefix: string): Promise<string | undefined> =>
      (
        await unlessMissing(
          this.client.send(new ListObjectsV2Command({ Bucket: bucket, Prefix, MaxKeys: 1 })),
        )
      )?.Contents?.[0]?.Key;
    const folder = key === '' || key.endsWith('/') ? key : `${key}/`;
    const first = await firstKey(key);
    if (first === undefined) return false;
    return first === key || first.startsWith(folder) || (await firstKey(folder)) !== undefined;
  }
}
