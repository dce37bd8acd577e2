/**
 * The page's links to jobs' files. Each opens one version of one file, and outlasts the presigned URL behind it,
 * which expires, and which ends with a local plane's launch.
 */
import { createHmac, randomBytes } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { LRUCache } from 'lru-cache';
import { pathOf, type Transport } from '../../client/core/transport';
import { type Outgoing, send } from '../../client/node/http';
import { type Download, resultsSchema } from '../../core/api/schemas';
import { refusal } from './refusal';

interface Linked {
  readonly jobId: string;
  readonly attempt: number;
  file: Download;
}

/** A file has none until its job has succeeded: its URL then opens whatever was written last. */
const versionOf = ({ url }: Download): string | null => new URL(url).searchParams.get('versionId');

const gone = (): Error => refusal(404, 'NOT_FOUND', "This link leads to no file. Load the job's page again.");

export class FileLinks {
  private readonly key = randomBytes(32);
  private readonly links = new LRUCache<string, Linked>({ max: 50_000 });

  constructor(private readonly transport: Pick<Transport, 'request'>) {}

  linkTo(jobId: string, attempt: number, file: Download): string {
    const identity = JSON.stringify([jobId, attempt, file.name, versionOf(file)]);
    const link = `/files/${createHmac('sha256', this.key).update(identity).digest('base64url')}`;
    this.links.set(link, { jobId, attempt, file });
    return link;
  }

  /** Gives the file's name, and the store's reply with the file or the range that the headers ask for. */
  async open(
    link: string,
    options: Omit<Outgoing, 'method'>,
  ): Promise<{ name: string; reply: IncomingMessage }> {
    const linked = this.links.get(link);
    if (!linked) throw gone();
    const get = async (): Promise<IncomingMessage> => {
      const reply = await send(new URL(linked.file.url), { ...options, method: 'GET' });
      const { statusCode: status = 0 } = reply;
      if (status === 200 || status === 206) return reply;
      reply.resume();
      if (status === 416) throw refusal(416, 'BAD_RANGE', 'The file has no such range.');
      throw status >= 500 ? refusal(502, 'UNAVAILABLE', `The file's store answered ${status}.`) : gone();
    };
    const reply = await get().catch(async () => {
      options.signal?.throwIfAborted();
      await this.renew(linked);
      return get();
    });
    return { name: linked.file.name, reply };
  }

  private async renew(linked: Linked): Promise<void> {
    const { jobId, attempt, file } = linked;
    const { files } = await this.transport.request(resultsSchema, 'GET', pathOf('jobs', jobId, 'results'), {
      query: { attempt, name: file.name },
    });
    const [renewed] = files;
    if (!renewed || ![null, versionOf(renewed)].includes(versionOf(file))) throw gone();
    linked.file = renewed;
  }
}
