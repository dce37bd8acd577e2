/** Reads a job's files through the console's server, by their names. What a file says can lead to no other address. */
import type { z } from 'zod';
import type { Download } from '../../core/api/schemas';
import { size } from '../../display/format';
import { fetchFile } from '../api';
import { findFiles } from '../views/job-files';

const MAX_JSON_BYTES = 8 << 20;

/** Is given each value of a JSON file, and the text that it was read from. */
export type Reviver = (key: string, value: unknown, context?: { source?: string }) => unknown;

/** A file holds something that cannot be shown. */
export class Unreadable extends Error {
  constructor(name: string, reason: string, cause?: unknown) {
    super(`${name} cannot be shown: ${reason}.`, { cause });
  }
}

export class JobFiles {
  private readonly etags = new Map<string, string | null>();

  private constructor(private readonly files: readonly Download[]) {}

  /** Those of the named files that the job has, by default from the attempt that delivered. */
  static async of(jobId: string, names: readonly string[], attempt?: number): Promise<JobFiles> {
    return new JobFiles((await findFiles(jobId, names, attempt)).files);
  }

  /** In bytes, if there is such a file. */
  sizeOf(name: string): number | undefined {
    return this.named(name)?.sizeBytes;
  }

  /** From `start` up to `end`, or to the file's end if that comes first. */
  async read(name: string, start: number, end: number, signal?: AbortSignal): Promise<ArrayBuffer> {
    const file = this.named(name);
    if (!file) throw new Unreadable(name, 'the job has no such file');
    const last = Math.min(end, file.sizeBytes) - 1;
    if (!(Number.isInteger(start) && start >= 0 && start <= last))
      throw new Unreadable(name, 'a part of it is missing');
    const reply = await fetchFile(file.url, { headers: { range: `bytes=${start}-${last}` }, signal });
    const etag = reply.headers.get('etag');
    if ((this.etags.get(name) ?? etag) !== etag)
      throw new Unreadable(name, 'it was overwritten while it was open. Load the page again');
    this.etags.set(name, etag);
    return reply.arrayBuffer();
  }

  /** Nothing, if there is no such file. */
  async json<T>(name: string, schema: z.ZodType<T>, reviver?: Reviver): Promise<T | undefined> {
    const sizeBytes = this.sizeOf(name);
    if (sizeBytes === undefined) return undefined;
    if (sizeBytes > MAX_JSON_BYTES) throw new Unreadable(name, `it has over ${size(MAX_JSON_BYTES)}`);
    const text = new TextDecoder().decode(await this.read(name, 0, sizeBytes));
    try {
      return schema.parse(JSON.parse(text, reviver));
    } catch (error) {
      throw new Unreadable(name, 'it is not what catherd writes', error);
    }
  }

  private named(name: string): Download | undefined {
    return this.files.find((file) => file.name === name);
  }
}
