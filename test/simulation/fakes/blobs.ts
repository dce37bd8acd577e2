/** S3: strongly consistent, with times to the second. */
import type { z } from 'zod';
import { type Blobs, Rejected } from '../../../lambdas/control/ports';
import type { Network, Wire } from '../wire';

interface StoredObject {
  readonly bytes: Buffer;
  readonly serial: number;
  readonly atMs: number;
}

export class FakeBlobs {
  /** By key for our bucket, and by `s3://` URI for any other. */
  readonly objects = new Map<string, StoredObject>();
  onCreated?: (key: string) => void;
  onRead?: (key: string) => void;
  private serials = 0;
  /** Parsing one manifest again for each of its events would be most of a large run's real time. */
  private readonly parsed = new WeakMap<Buffer, unknown>();

  constructor(
    private readonly network: Network,
    private readonly bucket: string,
  ) {}

  put(key: string, content: string | Buffer): void {
    const bytes = typeof content === 'string' ? Buffer.from(content) : content;
    this.objects.set(key, { bytes, serial: ++this.serials, atMs: this.network.time.nowMs });
    this.onCreated?.(key);
  }

  json<T>(key: string, schema: z.ZodType<T>): T | undefined {
    const bytes = this.objects.get(key)?.bytes;
    if (!bytes) return undefined;
    if (!this.parsed.has(bytes)) {
      try {
        this.parsed.set(bytes, schema.parse(JSON.parse(bytes.toString())));
      } catch {
        return undefined;
      }
    }
    return this.parsed.get(bytes) as T;
  }

  port(wire: Wire): Blobs {
    const get = (key: string) => (this.onRead?.(key), this.objects.get(key));
    const pathOf = ({ bucket, key }: { bucket: string; key: string }) =>
      bucket === this.bucket ? key : `s3://${bucket}/${key}`;
    return {
      head: (key) =>
        wire.call('s3', 's3:GET', () => {
          const object = this.objects.get(key);
          return (
            object && {
              sizeBytes: object.bytes.length,
              etag: `"${object.serial}"`,
              versionId: `v${object.serial}`,
              writtenAtMs: toSecond(object.atMs),
            }
          );
        }),
      readJson: (key, schema) =>
        wire.call('s3', 's3:GET', () => {
          const [object, value] = [get(key), this.json(key, schema)];
          wire.received(object?.bytes.length ?? 0);
          return object && value !== undefined ? { value, writtenAtMs: toSecond(object.atMs) } : undefined;
        }),
      readRange: (key, etag, offset, length) =>
        wire.call('s3', 's3:GET', () => {
          const object = get(key);
          if (`"${object?.serial}"` !== etag) throw new Error('PreconditionFailed');
          const bytes = object!.bytes.subarray(offset, offset + length);
          wire.received(bytes.length);
          return bytes;
        }),
      write: (key, text) => wire.call('s3', 's3:PUT', () => this.put(key, text)),
      writeIfAbsent: (key, text) =>
        wire.call('s3', 's3:PUT', () => void (this.objects.has(key) || this.put(key, text))),
      copy: (source, key, maxBytes) =>
        wire.call('s3', 's3:PUT', () => {
          const bytes = this.objects.get(pathOf(source))?.bytes;
          if (!bytes) throw new Rejected('there is no such object');
          if (bytes.length > maxBytes) throw new Rejected(`it has ${bytes.length} bytes`);
          this.put(key, bytes);
        }),
      exists: (location) =>
        wire.call('s3', 's3:LIST', () => {
          const path = pathOf(location);
          const folder = path.endsWith('/') ? path : `${path}/`;
          return this.objects.has(path) || [...this.objects.keys()].some((key) => key.startsWith(folder));
        }),
    };
  }
}

const toSecond = (ms: number): number => Math.floor(ms / 1000) * 1000;
