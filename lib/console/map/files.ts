/** Reads a job's files through the console's server. Only what the job's results list can be read. */
import type { z } from 'zod';
import { pathOf } from '../../client/core/transport';
import { type Download, resultsSchema } from '../../core/api/schemas';
import { size } from '../../display/format';
import { transport } from '../api';

const MAX_JSON_BYTES = 8 << 20;
/** A split job has up to 10,000 parts, and may leave a file for each. */
const MAX_FILES = 12_000;

/** A file holds something that cannot be shown, so it is of no use to read it again. */
export class Unreadable extends Error {
  constructor(name: string, reason: string, cause?: unknown) {
    super(`${name} cannot be shown: ${reason}.`, { cause });
  }
}

type Listing = ReadonlyMap<string, Download>;

async function list(jobId: string): Promise<Listing> {
  const files = new Map<string, Download>();
  for await (const page of transport.pages(resultsSchema, pathOf('jobs', jobId, 'results'), {})) {
    for (const file of page.files) files.set(file.name, file);
    if (files.size >= MAX_FILES) break;
  }
  return files;
}

export class JobFiles {
  private readonly etags = new Map<string, string | null>();
  private renewal?: Promise<Listing>;

  private constructor(
    private readonly jobId: string,
    private listing: Listing,
  ) {}

  static async of(jobId: string): Promise<JobFiles> {
    return new JobFiles(jobId, await list(jobId));
  }

  /** In bytes, if there is such a file. */
  sizeOf(name: string): number | undefined {
    return this.listing.get(name)?.sizeBytes;
  }

  /** From `start` up to `end`, or to the file's end if that comes first. */
  async read(name: string, start: number, end: number, signal?: AbortSignal): Promise<ArrayBuffer> {
    const last = Math.min(end, this.sizeOf(name) ?? 0) - 1;
    if (!(start >= 0 && start <= last)) throw new Unreadable(name, 'a part of it is missing');
    const { listing } = this;
    const get = (): Promise<Response> =>
      fetch(this.listing.get(name)?.url ?? '/files/', {
        headers: { range: `bytes=${start}-${last}` },
        signal,
      });
    let reply = await get();
    if (!reply.ok) {
      if (listing === this.listing) await this.renew();
      reply = await get();
    }
    if (reply.status !== 206) throw new Error(`${name} could not be fetched (HTTP ${reply.status}).`);
    const etag = reply.headers.get('etag');
    if ((this.etags.get(name) ?? etag) !== etag)
      throw new Unreadable(name, 'it was overwritten while it was open. Load the page again');
    this.etags.set(name, etag);
    return reply.arrayBuffer();
  }

  /** Nothing, if there is no such file. */
  async json<T>(name: string, schema: z.ZodType<T>): Promise<T | undefined> {
    const sizeBytes = this.sizeOf(name);
    if (sizeBytes === undefined) return undefined;
    if (sizeBytes > MAX_JSON_BYTES) throw new Unreadable(name, `it has over ${size(MAX_JSON_BYTES)}`);
    const text = new TextDecoder().decode(await this.read(name, 0, sizeBytes));
    try {
      return schema.parse(JSON.parse(text));
    } catch (error) {
      throw new Unreadable(name, 'it is not what catherd writes', error);
    }
  }

  /** Links expire within an hour. Listing the files renews them, once for all reads that are under way. */
  private async renew(): Promise<void> {
    this.renewal ??= list(this.jobId).finally(() => (this.renewal = undefined));
    this.listing = await this.renewal;
  }
}
