/** Accepting and canceling a single job. */
import { admit } from '../../lib/core/admission';
import { type Job, newJob } from '../../lib/core/job';
import { parseSpec, type Spec } from '../../lib/core/spec';
import { advance } from './advance';
import { createOnce } from './idempotency';
import { InputCheck } from './inputs';
import { createJob, loadJob } from './job-store';
import type { Plane } from './ports';

export interface AcceptOptions {
  readonly idempotencyKey?: string;
  /** Caps the memory of its retries. */
  readonly maxMemoryMiB?: number;
  /** Leaves a missing input for the job to report, where no caller is there to hear a refusal. */
  readonly unattended?: boolean;
}

export const hasRunner = (plane: Plane, spec: Spec): boolean =>
  !spec.command || plane.config.images[spec.command.image]?.runner !== false;

/** Throws a `Refusal`, and then has started nothing. */
export async function acceptJob(plane: Plane, body: unknown, options: AcceptOptions = {}): Promise<Job> {
  const given = parseSpec(body);
  return createOnce(plane, {
    kind: 'j',
    idempotencyKey: options.idempotencyKey,
    request: given,
    load: (id) => loadJob(plane, id),
    prepare: async () => {
      const spec = admit(given, plane.config);
      if (!options.unattended) await new InputCheck(plane).assertExist(spec);
      return (id) => startJob(plane, id, spec, options.maxMemoryMiB);
    },
  });
}

async function startJob(plane: Plane, id: string, spec: Spec, maxMemoryMiB?: number): Promise<Job> {
  const nowMs = plane.clock.now();
  const job = newJob({ id, spec, runner: hasRunner(plane, spec), maxMemoryMiB, createdAtMs: nowMs }, nowMs);
  const stored = (await createJob(plane, job)) ? job : ((await loadJob(plane, id)) ?? job);
  plane.telemetry.info('Accepted', { jobId: id });
  // The job is safe once it is stored: the reaper starts an execution that is missing.
  await plane.workflows.startJob(id, 1, 'lone').catch((error: unknown) => {
    plane.telemetry.warn('Could not start the execution', { jobId: id, error });
  });
  return stored;
}

/** Once this returns, the cancel is stored. A final job comes back unchanged. */
export async function cancelJob(plane: Plane, id: string): Promise<Job | undefined> {
  const job = await loadJob(plane, id);
  if (!job) return undefined;
  const canceled = (await advance(plane, [job], () => ({ cancel: 'job' }))).jobs.get(id);
  if (!canceled) throw new Error(`The cancel of ${id} could not be stored`);
  return canceled;
}
