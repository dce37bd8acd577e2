/** Presigned URLs for a job's inputs and results. */
import pMap from 'p-map';
import { z } from 'zod';
import { type Download, type Inputs, MAX_UPLOAD_FILES, type Results } from '../../lib/core/api/schemas';
import { type Job, modelOf } from '../../lib/core/records/job';
import { placesOf } from '../../lib/core/bucket/input-places';
import { MAX_KEY_BYTES, parseS3Uri, PREFIX } from '../../lib/core/bucket/layout';
import { canHaveSideFiles, isSideFileOf } from '../../lib/core/spec/data-files';
import { referencesOf } from '../../lib/core/spec/references';
import { envOf, kindOf, locationsOf, secretsOf, withEnv } from '../../lib/core/spec/spec';
import { redactSpec } from '../../lib/core/api/view';
import { decodeCursor, encodeCursor } from '../../lib/http/cursor';
import { HttpError } from '../../lib/http/errors';
import { listOutputs, type Output, outputNamed, verifiedOutput } from '../../lib/http/outputs';
import type { FileEntry, Files, Services } from '../../lib/http/ports';
import { notFound } from './problems';

/** As many presigned URLs as surely fit a Lambda's reply. */
const MAX_INPUT_FILES = 2000;

const downloads = (files: Files, outputs: readonly Output[]): Promise<Download[]> =>
  Promise.all(
    outputs.map(async ({ name, sizeBytes, sha256, key, versionId }) => ({
      name,
      sizeBytes,
      sha256,
      url: await files.signRead('GET', key, versionId),
    })),
  );

const resultsCursor = z.object({ attempt: z.int(), after: z.string().min(1).max(MAX_KEY_BYTES) });

export async function resultsOf(
  services: Services,
  job: Job,
  query: { attempt?: number; cursor?: string; name?: string },
): Promise<Results> {
  const position = query.cursor === undefined ? undefined : decodeCursor(resultsCursor, query.cursor);
  const lastToRun = job.attempts.findLast(({ runs }) => runs.some((run) => run.startedAtMs !== undefined));
  const attempt = position?.attempt ?? query.attempt ?? job.artifact?.attempt ?? lastToRun?.number ?? 1;
  if (!job.attempts[attempt - 1]) notFound('attempt', String(attempt));
  const { outputs, next } =
    query.name === undefined
      ? await listOutputs(services, job, attempt, position?.after)
      : { outputs: [(await outputNamed(services, job, attempt, query.name)) ?? []].flat(), next: undefined };
  return {
    attempt,
    model: modelOf(job) && verifiedOutput(job, attempt)?.name,
    files: await downloads(services.files, outputs),
    cursor: next && encodeCursor({ attempt, after: next }),
  };
}

async function sideFilesOf(files: Files, key: string): Promise<FileEntry[]> {
  if (!canHaveSideFiles(key)) return [];
  const { entries } = await files.list(key.replace(/[^.]*$/, ''), MAX_UPLOAD_FILES);
  return entries.filter((entry) => isSideFileOf(key, entry.key));
}

/** The object of that key, or else the files in the folder of that name. */
async function uploaded(files: Files, key: string): Promise<{ folder: boolean; entries: FileEntry[] }> {
  const [first] = key.endsWith('/') ? [] : (await files.list(key, 1)).entries;
  if (first?.key === key) return { folder: false, entries: [first, ...(await sideFilesOf(files, key))] };
  const { entries, more } = await files.list(key.endsWith('/') ? key : `${key}/`, MAX_UPLOAD_FILES);
  if (more) throw tooManyInputs();
  return { folder: key.endsWith('/') || entries.length > 0, entries };
}

const tooManyInputs = (): HttpError =>
  new HttpError(
    422,
    'TOO_MANY_INPUTS',
    'This job has too many uploaded files to list. Copy them with `aws s3 sync`.',
  );

/** The fields under `path` whose text is not shown as it is. */
function hiddenFields(given: unknown, shown: unknown, path: string): string[] {
  if (typeof given !== 'object' || given === null) return given === shown ? [] : [path];
  return Object.entries(given).flatMap(([key, inner]) =>
    hiddenFields(
      inner,
      (shown as Record<string, unknown>)[key],
      path + (Array.isArray(given) ? `[${key}]` : `.${key}`),
    ),
  );
}

/** Of a pattern among another job's outputs: all that lies in its `folder`. */
async function matchesOf(
  files: Files,
  location: string,
  folder: string,
  path: string,
): Promise<Inputs['uploads'][number]> {
  const named = (await uploaded(files, folder)).entries.map((one) => ({
    ...one,
    name: one.key.slice(folder.length),
  }));
  return { location, folder: true, path, files: await downloads(files, named) };
}

/** Only uploads and other jobs' outputs are presigned. A data bucket is read with the caller's own rights, not with ours. */
export async function inputsOf({ ports, files }: Services, job: Job): Promise<Inputs> {
  const spec = redactSpec(job.spec);
  const distinct = new Map(locationsOf(spec).map((input) => [input.location, input]));
  const ours = [...distinct.values()].flatMap(({ location, source }) => {
    const { bucket, key = '' } = parseS3Uri(location) ?? {};
    const root = new RegExp(`^${PREFIX.uploads}[^/]+/?`).exec(key)?.[0].replace(/\/?$/, '/');
    if (bucket !== ports.config.bucket || !root) return [];
    // A pattern, or a file of STAC items, stands for other files of its upload.
    return [
      {
        location,
        root,
        ...(source ? { key: root, path: key.slice(root.length) } : { key, path: undefined }),
      },
    ];
  });
  const found = await pMap(ours, async (one) => ({ ...one, ...(await uploaded(files, one.key)) }), {
    concurrency: 16,
  });
  if (found.reduce((sum, { entries }) => sum + entries.length, 0) > MAX_INPUT_FILES) throw tooManyInputs();
  const uploads = found.map(async ({ location, root, path, folder, entries }) => {
    const named = entries.map((entry) => ({ ...entry, name: entry.key.slice(root.length) }));
    return { location, folder, path, files: await downloads(files, named) };
  });
  const locations = locationsOf(job.spec).map(({ location }) => location);
  const places = placesOf(locations, job);
  const outputs = Object.entries(job.inputs ?? {}).map(async ([location, file]) => {
    const { rest } = referencesOf(job.spec).find((one) => one.location === location)?.pattern ?? {};
    if (rest) return matchesOf(files, location, file.key.slice(0, -rest.length), rest);
    const [name = '', folder] = [places[locations.indexOf(location)], file.key.endsWith('/')];
    const entries = folder ? (await uploaded(files, file.key)).entries : [file];
    const named = entries.map((one) => ({
      ...one,
      name: folder ? `${name}/${one.key.slice(file.key.length)}` : name,
    }));
    return { location, folder, files: await downloads(files, named) };
  });
  const { key, block } = kindOf(withEnv(job.spec, {}));
  return {
    spec,
    uploads: await Promise.all([...uploads, ...outputs]),
    hiddenEnv: [...Object.keys(envOf(spec)), ...secretsOf(spec).map(({ variable }) => variable)],
    hiddenFields: hiddenFields(block, spec[key], key),
  };
}
