import pMap from 'p-map';
import {
  type Download,
  type Results,
  resultsSchema,
  type Upload,
  uploadSchema,
} from '../../core/api/schemas';
import { ApiClient } from '../core/client';
import { pathOf } from '../core/transport';
import type { ClientOptions, SavedResults } from '../core/types';
import { signedTransport } from './http';
import { digestOf, putFile, readText, renewing, saveFile, TRANSFER_CONCURRENCY } from './transfer';

const MAX_TEXT_BYTES = 64 * 1024 ** 2;

export interface UploadOptions {
  /** Called with the bytes sent so far, of all files together. */
  readonly onProgress?: (bytes: number) => void;
}

/** Talks to one plane. Its calls throw `CatherdError`; a job that fails is a result, not an error. */
export class CatherdClient extends ApiClient {
  constructor(private readonly options: ClientOptions) {
    super(signedTransport(options));
  }

  /** The text of one of a job's results, such as `metrics.json`. Undefined if it has none of that name, or one of over 64 MiB. */
  async readResult(id: string, name: string): Promise<string | undefined> {
    const route = pathOf('jobs', id, 'results');
    const [file] = (await this.transport.request(resultsSchema, 'GET', route, { query: { name } })).files;
    return file && file.sizeBytes <= MAX_TEXT_BYTES ? readText(file, this.options) : undefined;
  }

  /**
   * Uploads up to 1,000 local files of up to 5 GiB each. A spec names one as `prefix + name`. Where the plane has the
   * same files under the same names already, they are not sent again, and `sentBytes` is 0.
   */
  async upload(
    files: readonly { name: string; path: string }[],
    { onProgress }: UploadOptions = {},
  ): Promise<{ prefix: string; sentBytes: number }> {
    const measure = async (file: (typeof files)[number]) => ({
      ...file,
      ...(await digestOf(file.path, this.options.signal)),
    });
    const sized = await pMap(files, measure, { concurrency: TRANSFER_CONCURRENCY });
    const described = sized.map(({ name, sizeBytes, sha256 }) => ({ name, sizeBytes, sha256 }));
    const sign = (): Promise<Upload> =>
      this.transport.request(uploadSchema, 'POST', '/v1/uploads', {
        body: { files: described },
        repeatable: true,
      });
    const upload = await sign();
    const stored = new Set(upload.files.filter((file) => file.stored).map(({ name }) => name));
    const withUrl = renewing(upload.files, async () => (await sign()).files);
    const bytesOf = (some: typeof sized): number => some.reduce((sum, { sizeBytes }) => sum + sizeBytes, 0);
    const missing = sized.filter(({ name }) => !stored.has(name));
    let allBytes = bytesOf(sized) - bytesOf(missing);
    const put = (file: (typeof sized)[number]): Promise<void> => {
      let counted = 0;
      const onBytes = (bytes: number): void => {
        allBytes += bytes - counted;
        counted = bytes;
        onProgress?.(allBytes);
      };
      return withUrl(file.name, ({ url, headers }) =>
        putFile({ ...file, url, headers }, this.options, onBytes),
      );
    };
    await pMap(missing, put, { concurrency: TRANSFER_CONCURRENCY });
    return { prefix: upload.prefix, sentBytes: bytesOf(missing) };
  }

  /**
   * Saves an attempt's outputs, whatever the job's status: by default those of the attempt that made the
   * model, else of the last one. Each file is checked, and none is written outside `folder`.
   */
  async downloadResults(
    id: string,
    folder: string,
    options: { attempt?: number } = {},
  ): Promise<SavedResults> {
    const saved: SavedResults = { attempt: 0, folder, files: [], skipped: [] };
    const route = pathOf('jobs', id, 'results');
    const query: { attempt?: number; cursor?: string } = { attempt: options.attempt };
    const fetchPage = (): Promise<Results> => this.transport.request(resultsSchema, 'GET', route, { query });
    do {
      const page = await fetchPage();
      // Later pages must be of the same attempt, even if the job has begun another.
      saved.attempt = query.attempt = page.attempt;
      const withUrl = renewing(page.files, async () => (await fetchPage()).files);
      const save = ({ name }: Download) => saveFile(name, withUrl, folder, this.options);
      const paths = await pMap(page.files, save, { concurrency: TRANSFER_CONCURRENCY });
      page.files.forEach(({ name }, i) => {
        const path = paths[i];
        if (path === undefined) saved.skipped.push(name);
        else saved.files.push(path);
        if (name === page.model) saved.model = path;
      });
      query.cursor = page.cursor;
    } while (query.cursor !== undefined);
    return saved;
  }
}
