/** What the two HTTP functions need from AWS beyond the control plane's own ports. */
import type { Ports } from '../app/ports';

export interface FileEntry {
  readonly key: string;
  readonly sizeBytes: number;
  readonly writtenAtMs: number;
}

/** Keys are in the plane's bucket. */
export interface Files {
  /** In the order of their keys, beginning after the key `after`. */
  list(prefix: string, limit: number, after?: string): Promise<{ entries: FileEntry[]; more: boolean }>;
  /** A presigned URL is good for one method only. */
  signRead(method: 'GET' | 'HEAD', key: string, versionId?: string): Promise<string>;
  /** With `sha256`, in hex, S3 takes no other contents. */
  signWrite(
    key: string,
    sizeBytes: number,
    sha256?: string,
  ): Promise<{ url: string; headers?: Record<string, string> }>;
}

export interface LogEvent {
  readonly atMs: number;
  readonly message: string;
}

export interface LogStreams {
  /**
   * One page, forwards from `token`; the stream's end gives the same token back. A page may be empty before that.
   * Undefined where there is no such stream. Throws `Throttled`, or `Rejected` for a token that is no good.
   */
  read(
    stream: string,
    token?: string,
    fromMs?: number,
  ): Promise<{ events: LogEvent[]; token?: string } | undefined>;
}

export interface Services {
  readonly ports: Ports;
  readonly files: Files;
  readonly streams: LogStreams;
}
