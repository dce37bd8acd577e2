import {
  GetObjectCommand,
  HeadObjectCommand,
  ListObjectsV2Command,
  PutObjectCommand,
  type S3Client,
} from '@aws-sdk/client-s3';
import { getSignedUrl } from '@aws-sdk/s3-request-presigner';
import type { Files } from '../http/ports';
import { listedKey } from './blobs';

/** A URL also ends with its signer's credentials, so a longer promise could not be kept. */
const URL_SECONDS = 3600;
const CHECKSUM_HEADER = 'x-amz-checksum-sha256';

export function s3Files(client: S3Client, Bucket: string): Files {
  const options = { expiresIn: URL_SECONDS };
  return {
    async list(Prefix, MaxKeys, StartAfter) {
      const page = await client.send(
        new ListObjectsV2Command({ Bucket, Prefix, MaxKeys, StartAfter, EncodingType: 'url' }),
      );
      const entries = (page.Contents ?? []).map(({ Key, Size = 0, LastModified }) => ({
        key: listedKey(page, Key),
        sizeBytes: Size,
        writtenAtMs: LastModified?.getTime() ?? 0,
      }));
      return { entries, more: page.IsTruncated === true };
    },
    signRead: (method, Key, VersionId) =>
      method === 'GET'
        ? getSignedUrl(client, new GetObjectCommand({ Bucket, Key, VersionId }), options)
        : getSignedUrl(client, new HeadObjectCommand({ Bucket, Key, VersionId }), options),
    async signWrite(Key, ContentLength, sha256) {
      const ChecksumSHA256 = sha256 && Buffer.from(sha256, 'hex').toString('base64');
      const command = new PutObjectCommand({ Bucket, Key, ContentLength, ChecksumSHA256 });
      // S3 checks the checksum only as a header, so it must not move into the query.
      const url = await getSignedUrl(client, command, {
        ...options,
        unhoistableHeaders: new Set([CHECKSUM_HEADER]),
      });
      return { url, headers: ChecksumSHA256 ? { [CHECKSUM_HEADER]: ChecksumSHA256 } : undefined };
    },
  };
}
