/** Creates, starts, cancels and deletes openEO jobs. */
import { randomBytes } from 'node:crypto';
import pMap from 'p-map';
import { z } from 'zod';
import { isFinal, type Job } from '../../lib/core/job';
import { PREFIX } from '../../lib/core/layout';
import { hideLocationSecrets, hideUrlSecrets } from '../../lib/core/redact';
import { parseOrRefuse } from '../../lib/core/refusal';
import { specSchema } from '../../lib/core/spec';
import { loadJob } from '../control/job-store';
import { acceptJob, cancelJob } from '../control/jobs';
import { type Plane, Throttled } from '../control/ports';
import { compile } from './compile';
import { reject } from './errors';
import { type Caps, guardSize, retryMemoryCapMiB } from './guards';
import { buryRecord, findRecord, jobNotFound, type OpenEoJob, storeRecord } from './records';

/** A record is read at every poll, and may have 400 KB. */
const MAX_PROCESS_BYTES = 128 * 1024;
const MAX_TRIES = 5;

/** openEO lets a service ignore keys that it does not know, but these would be ignored at a user's cost. */
const misplaced = z.undefined('belongs in job_options').optional();
const requestSchema = z.object({
  title: specSchema.shape.name.nullish(),
  description: z.string().max(4000).nullish(),
  process: z.unknown().optional(),
  job_options: z.unknown().optional(),
  train: misplaced,
  resources: misplaced,
  limits: misplaced,
});

/** The process for showing. Inline features are left out where they would swell the record. */
function shownProcess(process: unknown): unknown {
  for (const withFeatures of [true, false]) {
    const json = JSON.stringify(process, (key, value: unknown) => {
      if (typeof value === 'string')
        return key === 'url' ? hideLocationSecrets(value) : hideUrlSecrets(value);
      return key === 'features' && !withFeatures ? [] : value;
    });
    if (Buffer.byteLength(json) <= MAX_PROCESS_BYTES) return JSON.parse(json);
  }
  return reject(
    'ProcessGraphComplexity',
    `Without its inline features, a process may have ${MAX_PROCESS_BYTES} bytes.`,
  );
}

export async function create(plane: Plane, caps: Caps, owner: string, body: unknown): Promise<OpenEoJob> {
  const request = parseOrRefuse(requestSchema, body);
  const id = `o${plane.clock.uniqueId()}`;
  const setting = { config: plane.config, caps, folder: `${PREFIX.uploads}${id}/` };
  const { spec, inline, assets } = compile(request.process, request.job_options, setting);
  const title = request.title ?? undefined;
  const record: OpenEoJob = {
    format: 1,
    version: 1,
    id,
    owner,
    title,
    description: request.description ?? undefined,
    process: shownProcess(request.process),
    spec: { ...spec, name: title },
    assets,
    linkKey: randomBytes(32).toString('hex'),
    createdAtMs: plane.clock.now(),
    starts: 0,
  };
  await pMap(inline, ([key, geojson]) => plane.blobs.write(key, JSON.stringify(geojson)), { concurrency: 8 });
  // The id is new, so a failed version check can only have met this very write.
  await storeRecord(plane, record);
  return record;
}

export const jobOf = async (plane: Plane, { jobId }: OpenEoJob): Promise<Job | undefined> =>
  jobId === undefined ? undefined : loadJob(plane, jobId);

/** Does nothing while the job is under way. One that has ended starts afresh, as openEO prescribes. */
export async function start(plane: Plane, caps: Caps, record: OpenEoJob): Promise<void> {
  const previous = await jobOf(plane, record);
  if (previous && !isFinal(previous.status)) return;
  const { id, spec } = record;
  // The caps may have been lowered since it was created.
  guardSize(spec, caps);
  const starts = record.starts + 1;
  // Two calls at once, or one that is repeated after a crash, share a key and so a job.
  const job = await acceptJob(plane, spec, {
    idempotencyKey: `openeo/${id}/${starts}`,
    maxMemoryMiB: retryMemoryCapMiB(spec.resources, caps, plane.config),
  });
  if (await storeRecord(plane, { ...record, version: record.version + 1, starts, jobId: job.id })) return;
  if (await findRecord(plane, id)) return;
  await cancelJob(plane, job.id);
  jobNotFound(id);
}

export async function cancel(plane: Plane, { jobId }: OpenEoJob): Promise<void> {
  if (jobId !== undefined) await cancelJob(plane, jobId);
}

export async function remove(plane: Plane, first: OpenEoJob): Promise<void> {
  let record: OpenEoJob | undefined = first;
  for (let tries = 0; record; tries++) {
    if (tries === MAX_TRIES) throw new Throttled(`${first.id} keeps changing`);
    // In this order, a crash leaves a job that can be deleted again, and never one that runs unseen.
    await cancel(plane, record);
    if (await buryRecord(plane, record)) return;
    record = await findRecord(plane, first.id);
  }
}
