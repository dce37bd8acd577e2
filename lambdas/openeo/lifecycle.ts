/** Creates, starts, cancels and deletes openEO jobs. */
import { randomBytes } from 'node:crypto';
import pMap from 'p-map';
import { z } from 'zod';
import { isFinal, type Job } from '../../lib/core/records/job';
import { PREFIX } from '../../lib/core/bucket/layout';
import { hideLocationSecrets, hideUrlSecrets } from '../../lib/core/diagnosis/redact';
import { parseOrRefuse } from '../../lib/core/spec/refusal';
import { specSchema } from '../../lib/core/spec/spec';
import { loadJob } from '../../lib/app/stores/job-store';
import { acceptJob, cancelJob } from '../../lib/app/jobs/accept';
import { type Ports, Throttled } from '../../lib/app/ports';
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

export async function create(ports: Ports, caps: Caps, owner: string, body: unknown): Promise<OpenEoJob> {
  const request = parseOrRefuse(requestSchema, body);
  const id = `o${ports.clock.uniqueId()}`;
  const setting = { config: ports.config, caps, folder: `${PREFIX.uploads}${id}/` };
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
    createdAtMs: ports.clock.now(),
    starts: 0,
  };
  await pMap(inline, ([key, geojson]) => ports.blobs.write(key, JSON.stringify(geojson)), { concurrency: 8 });
  // The id is new, so a failed version check can only have met this very write.
  await storeRecord(ports, record);
  return record;
}

export const jobOf = async (ports: Ports, { jobId }: OpenEoJob): Promise<Job | undefined> =>
  jobId === undefined ? undefined : loadJob(ports, jobId);

/** Does nothing while the job is under way. One that has ended starts afresh, as openEO prescribes. */
export async function start(ports: Ports, caps: Caps, record: OpenEoJob): Promise<void> {
  const previous = await jobOf(ports, record);
  if (previous && !isFinal(previous.status)) return;
  const { id, spec } = record;
  // The caps may have been lowered since it was created.
  guardSize(spec, caps);
  const starts = record.starts + 1;
  // Two calls at once, or one that is repeated after a crash, share a key and so a job.
  const job = await acceptJob(ports, spec, {
    idempotencyKey: `openeo/${id}/${starts}`,
    maxMemoryMiB: retryMemoryCapMiB(spec.resources, caps, ports.config),
  });
  if (await storeRecord(ports, { ...record, version: record.version + 1, starts, jobId: job.id })) return;
  if (await findRecord(ports, id)) return;
  await cancelJob(ports, job.id);
  jobNotFound(id);
}

export async function cancel(ports: Ports, { jobId }: OpenEoJob): Promise<void> {
  if (jobId !== undefined) await cancelJob(ports, jobId);
}

export async function remove(ports: Ports, first: OpenEoJob): Promise<void> {
  let record: OpenEoJob | undefined = first;
  for (let tries = 0; record; tries++) {
    if (tries === MAX_TRIES) throw new Throttled(`${first.id} keeps changing`);
    // In this order, a crash leaves a job that can be deleted again, and never one that runs unseen.
    await cancel(ports, record);
    if (await buryRecord(ports, record)) return;
    record = await findRecord(ports, first.id);
  }
}
