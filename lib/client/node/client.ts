import { stat } from 'node:fs/promises';
import pMap from 'p-map';
import { type Download, type Results, resultsSchema, type Upload, uploadSchema } from '../../core/api/schemas';
import { ApiClient } from '../core/client';
import { pathOf } from '../core/transport';
import type { ClientOptions, SavedResults } from '../core/types';
import { signedTransport } from './http';
import { putFile, renewing, saveFile, TRANSFER_CONCURRENCY } from './transfer';

export interface UploadOptions {
  /** Called with the bytes sent so far, of all files together. */
  readonly onProgress?: (bytes: number) => void;
}

/** Talks to one plane. Its calls throw `CatherdError`; a job that fails is a result, not an error. */
export class CatherdClient extends ApiClient {
  constructor(private readonly options: ClientOptions) {
    super(signedTransport(options));
  }

  /** Uploads up to 1,000 local files of up to 5 GiB each. A spec names one as `prefix + name`. */
  async upload(
    files: readonly { name: string; path: string }[],
    { onProgress }: UploadOptions = {},
  ): Promise<{ prefix: string }> {
    const sized = await pMap(files, async (file) => ({ ...file, sizeBytes: (await stat(file.path)).size }));
    const body = { files: sized.map(({ name, sizeBytes }) => ({ name, sizeBytes })) };
    const sign = (uploadId?: string): Promise<Upload> =>
      this.transport.request(uploadSchema, 'POST', '/v1/uploads', {
        body: { ...body, uploadId },
        repeatable: true,
      });
    const upload = await sign();
    const withUrl = renewing(upload.files, async () => {
      const again = await sign(upload.uploadId);
      // An older plane would start another folder.
      return again.prefix === upload.prefix ? again.files : upload.files;
    });
    let allBytes = 0;
    const put = (file: (typeof sized)[number]): Promise<void> => {
      let counted = 0;
      const onBytes = (bytes: number): void => {
        allBytes += bytes - counted;
        counted = bytes;
        onProgress?.(allBytes);
      };
      return withUrl(file.name, ({ url }) => putFile({ ...file, url }, this.options, onBytes));
    };
    await pMap(sized, put, { concurrency: TRANSFER_CONCURRENCY });
    return { prefix: upload.prefix };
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
      const save = ({ name }: Download) => withUrl(name, (file) => saveFile(file, folder, this.options));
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
