import { existsSync } from 'node:fs';
import { access, constants, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { CatherdClient, SavedResults } from '../../client';
import { quote } from '../../core/spec/refusal';
import type { Cli } from '../context';
import { systemReason, UsageError } from '../process/failure';

/** What only some jobs write. Left from an earlier job, it would pass for this one's. */
const OWN_RESULTS = [
  'model.onnx',
  'validation.parquet',
  'trials.csv',
  'best-params.yaml',
  'confidence.tif',
  'classes.json',
];

/** The id has come from the plane, and must not pick the folder. */
export const folderUnder = (parent: string, id: string): string => join(parent, id.replace(/[^\w-]/g, '_'));

export const outFolder = (options: { out?: string }, id: string): string =>
  options.out ?? folderUnder('catherd-out', id);

/** Finds out before a long job, rather than after it, whether its results can be saved. Makes nothing. */
export async function checkWritable(folder: string): Promise<void> {
  let existing = folder;
  while (!(await stat(existing).catch(() => undefined)) && dirname(existing) !== existing)
    existing = dirname(existing);
  const fail = (reason?: string): never => {
    throw new UsageError(`Cannot save results in ${folder}: ${reason}.`);
  };
  if (!(await stat(existing)).isDirectory()) fail(`${existing} is not a folder`);
  await access(existing, constants.W_OK).catch((error: unknown) => fail(systemReason(error)));
}

export async function saveResults(
  cli: Cli,
  client: CatherdClient,
  { id, folder, attempt }: { id: string; folder: string; attempt?: number },
): Promise<SavedResults> {
  const saved = await client.downloadResults(id, folder, { attempt });
  for (const name of saved.skipped)
    cli.note(`Left out ${quote(name)}: it cannot be a file in ${folder}.`, 'warning');
  const stale = OWN_RESULTS.filter(
    (name) => existsSync(join(saved.folder, name)) && !saved.files.includes(join(saved.folder, name)),
  );
  if (stale.length > 0)
    cli.note(`${saved.folder} also holds ${stale.join(', ')}, which ${id} did not make.`, 'warning');
  return saved;
}
