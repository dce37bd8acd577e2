/** Checks waiting jobs by their array: one id to describe for a thousand jobs, until something in it moves. */
import pMap from 'p-map';
import { type BatchJob, childId, hasEnded, isWaiting } from '../../lib/core/batch/batch';
import { takenPrefix } from '../../lib/core/bucket/layout';
import { NEXT_SWEEP_MS } from '../../lib/core/decision/due';
import type { Job } from '../../lib/core/records/job';
import { PARALLEL } from '../../lib/app/collections';
import { STOP_REASON } from '../../lib/app/jobs/effects';
import { canceledGroups } from '../../lib/app/stores/group-store';
import { loadJobs } from '../../lib/app/stores/job-store';
import { loadManifest } from '../../lib/app/stores/manifests';
import { pacedBatch } from '../../lib/app/batch/paced-batch';
import type { Ports } from '../../lib/app/ports';
import { loadSubmissions, saveSubmission, type Submission } from '../../lib/app/stores/submission-store';
import { reconcile } from './reconcile';

type Watch = NonNullable<Submission['watch']>;
type Watched = Submission & { watch: Watch };
type BatchJobs = ReadonlyMap<string, BatchJob | null>;

/** A parent never says why its children wait, so of the arrays nearest the head a child is asked about too. */
const SAMPLES = 30;
/** An array that has not moved for this long stands in a long line, and is checked on every other sweep. */
const LONG_WAIT_MS = 600_000;
const SKIP_A_SWEEP_MS = 60_000;

const sampleOf = (array: Watched): string => childId(array.batchJobId, array.watch.firstWaiting);
const isQuiet = (batchJob: BatchJob | null | undefined): boolean =>
  !!batchJob && isWaiting(batchJob) && !batchJob.statusReason;

/** Returns how many arrays could not be checked. */
export async function watchArrays(
  ports: Ports,
  batchJobIds: readonly string[],
  deadlineMs: number,
): Promise<number> {
  const batch = pacedBatch(ports, deadlineMs);
  const loaded = [...(await loadSubmissions(ports, batchJobIds)).values()];
  const arrays = loaded.filter((array): array is Watched => array.watch !== undefined);
  const samples = arrays
    .toSorted((a, b) => a.atMs - b.atMs)
    .slice(0, SAMPLES)
    .map(sampleOf);
  const { batchJobs } = await batch.ask([...arrays.map((array) => array.batchJobId), ...samples]);

  const canceled = await canceledGroups(
    ports,
    arrays.map((array) => array.groupId),
  );
  const unwanted = arrays.filter(({ groupId = '', batchJobId }) => {
    const parent = batchJobs.get(batchJobId);
    return canceled.has(groupId) && parent && !hasEnded(parent);
  });
  await batch.terminate(
    unwanted.map((array) => array.batchJobId),
    STOP_REASON,
  );

  const taken = new Map(
    await pMap(
      arrays,
      async (array) => [array, await takenOf(ports, array).catch(() => undefined)] as const,
      PARALLEL,
    ),
  );
  const hasNews = (array: Watched): boolean =>
    hasMoved(array, batchJobs) || (taken.get(array)?.size ?? 0) > (array.watch.taken ?? 0);

  let failed = 0;
  const check = async (array: Watched): Promise<void> => {
    try {
      if (!batchJobs.has(array.batchJobId)) throw new Error('Batch could not be asked');
      const takenNow = taken.get(array);
      if (!takenNow) throw new Error('S3 could not be asked');
      const watch = hasNews(array) ? await tellMembers(ports, array, takenNow, deadlineMs) : array.watch;
      const nowMs = ports.clock.now();
      const standing = watch?.moved === 0 && nowMs - array.atMs > LONG_WAIT_MS;
      const dueAtMs = nowMs + NEXT_SWEEP_MS + (standing ? SKIP_A_SWEEP_MS : 0);
      await saveSubmission(ports, {
        ...array,
        version: array.version + 1,
        watch: watch && { ...watch, dueAtMs },
      });
    } catch (error) {
      failed += 1;
      ports.telemetry.warn('Could not check an array', { batchJobId: array.batchJobId, error });
    }
  };
  await pMap(
    arrays.filter((array) => !hasNews(array)),
    check,
    PARALLEL,
  );
  // Each of these may load a thousand jobs. Those that time does not reach stay due.
  const inTime = (array: Watched): Promise<void> | undefined =>
    ports.clock.now() < deadlineMs ? check(array) : undefined;
  await pMap(arrays.filter(hasNews), inTime, { concurrency: 4 });
  return failed;
}

/** The indexes of the members that warm containers have gone for. Batch shows nothing of that. */
async function takenOf(ports: Ports, { name, size, watch: { board } }: Watched): Promise<Set<number>> {
  if (!board) return new Set();
  const prefix = takenPrefix(board, name);
  return new Set(
    (await ports.blobs.latestVersions(prefix, size)).map(({ key }) => Number(key.slice(prefix.length))),
  );
}

function hasMoved(array: Watched, batchJobs: BatchJobs): boolean {
  const parent = batchJobs.get(array.batchJobId);
  if (!parent || hasEnded(parent) || parent.statusReason) return true;
  const { RUNNING = 0, SUCCEEDED = 0, FAILED = 0 } = parent.arrayProperties?.statusSummary ?? {};
  return (
    RUNNING + SUCCEEDED + FAILED > array.watch.moved ||
    (batchJobs.has(sampleOf(array)) && !isQuiet(batchJobs.get(sampleOf(array))))
  );
}

/** Brings each member that no longer just waits up to date. Returns what is left to watch. */
async function tellMembers(
  ports: Ports,
  array: Watched,
  taken: ReadonlySet<number>,
  deadlineMs: number,
): Promise<Watch | undefined> {
  const manifest = await loadManifest(ports, array.name);
  if (!manifest) return undefined;
  const { firstWaiting } = array.watch;
  const children = manifest.members
    .map(({ jobId }, index) => ({ jobId, index, id: childId(array.batchJobId, index) }))
    .slice(firstWaiting);
  const { batchJobs, error } = await pacedBatch(ports, deadlineMs).ask(children.map((child) => child.id));
  if (error) throw error as Error;

  const changed = children.filter((child) => taken.has(child.index) || !isQuiet(batchJobs.get(child.id)));
  const jobs = await loadJobs(
    ports,
    changed.map((child) => child.jobId),
  );
  const waits = (job: Job | undefined, id: string): job is Job =>
    !!job?.attempts.some((attempt) => attempt.runs.some((run) => run.id === id && run.state === 'waiting'));
  const behind = changed.flatMap(({ jobId, id }) => {
    const job = jobs.get(jobId);
    return waits(job, id) ? [job] : [];
  });
  const advanced = await reconcile(ports, behind, deadlineMs, batchJobs);
  if (advanced.jobs.size < behind.length) throw new Error('Not all members could be told');

  const waiting = children.filter(
    ({ jobId, id }) => isQuiet(batchJobs.get(id)) || waits(advanced.jobs.get(jobId), id),
  );
  const [first] = waiting;
  // A container marks a job just before it claims it. One that was caught in between is looked at again.
  const unclaimed = changed.filter(
    ({ jobId, index }) => taken.has(index) && advanced.jobs.get(jobId)?.status === 'waiting',
  );
  return (
    first && {
      ...array.watch,
      firstWaiting: first.index,
      moved: array.size - waiting.length,
      taken: taken.size - unclaimed.length,
    }
  );
}
