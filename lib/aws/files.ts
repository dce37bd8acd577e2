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

export function s3Files(client: S3Client, Bucket: string): Files {
  const options = { expiresIn: URL_SECONDS };
  return {
    async list(Prefix, MaxKeys, StartAfter) {
      const page = await client.send(
        new ListObjectsV2Command({ Bucket, Prefix, MaxKeys, StartAfter, EncodingType: 'url' }),
      );
      const entries = (page.Contents ?? []).map(({ Key, Size = 0 }) => ({
        key: listedKey(page, Key),
        sizeBytes: Size,
      }));
      return { entries, more: page.IsTruncated === true };
    },
    signRead: (method, Key, VersionId) =>
      method === 'GET'
        ? getSignedUrl(client, new GetObjectCommand({ Bucket, Key, VersionId }), options)
        : getSignedUrl(client, new HeadObjectCommand({ Bucket, Key, VersionId }), options),
    signWrite: (Key, ContentLength) =>
      getSignedUrl(client, new PutObjectCommand({ Bucket, Key, ContentLength }), options),
  };
}
