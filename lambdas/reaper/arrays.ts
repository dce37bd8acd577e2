/** Checks waiting jobs by their array: one id to describe for a thousand jobs, until something in it moves. */
import pMap from 'p-map';
import { type BatchJob, childId, hasEnded, isWaiting } from '../../lib/core/batch';
import { NEXT_SWEEP_MS } from '../../lib/core/decision/due';
import type { Job } from '../../lib/core/job';
import { PARALLEL } from '../control/collections';
import { STOP_REASON } from '../control/effects';
import { canceledGroups } from '../control/group-store';
import { loadJobs } from '../control/job-store';
import { loadManifest } from '../control/manifests';
import { pacedBatch } from '../control/paced-batch';
import type { Plane } from '../control/ports';
import { loadSubmissions, saveSubmission, type Submission } from '../control/submission-store';
import { reconcile } from './reconcile';

type Watch = NonNullable<Submission['watch']>;
type Watched = Submission & { watch: Watch };
type Words = ReadonlyMap<string, BatchJob | null>;

/** A parent never says why its children wait, so of the arrays nearest the head a child is asked about too. */
const SAMPLES = 30;
/** An array that has not moved for this long stands in a long line, and is checked on every other sweep. */
const LONG_WAIT_MS = 600_000;
const SKIP_A_SWEEP_MS = 60_000;

const sampleOf = (array: Watched): string => childId(array.batchJobId, array.watch.firstWaiting);
const isQuiet = (word: BatchJob | null | undefined): boolean =>
  !!word && isWaiting(word) && !word.statusReason;

/** Returns how many arrays could not be checked. */
export async function watchArrays(
  plane: Plane,
  batchJobIds: readonly string[],
  deadlineMs: number,
): Promise<number> {
  const batch = pacedBatch(plane, deadlineMs);
  const loaded = [...(await loadSubmissions(plane, batchJobIds)).values()];
  const arrays = loaded.filter((array): array is Watched => array.watch !== undefined);
  const samples = arrays
    .toSorted((a, b) => a.atMs - b.atMs)
    .slice(0, SAMPLES)
    .map(sampleOf);
  const { words } = await batch.ask([...arrays.map((array) => array.batchJobId), ...samples]);

  const canceled = await canceledGroups(
    plane,
    arrays.map((array) => array.groupId),
  );
  const unwanted = arrays.filter(({ groupId = '', batchJobId }) => {
    const parent = words.get(batchJobId);
    return canceled.has(groupId) && parent && !hasEnded(parent);
  });
  await batch.terminate(
    unwanted.map((array) => array.batchJobId),
    STOP_REASON,
  );

  let failed = 0;
  const check = async (array: Watched): Promise<void> => {
    try {
      if (!words.has(array.batchJobId)) throw new Error('Batch could not be asked');
      const watch = hasNews(array, words) ? await tellMembers(plane, array, deadlineMs) : array.watch;
      const nowMs = plane.clock.now();
      const standing = watch?.moved === 0 && nowMs - array.atMs > LONG_WAIT_MS;
      const dueAtMs = nowMs + NEXT_SWEEP_MS + (standing ? SKIP_A_SWEEP_MS : 0);
      await saveSubmission(plane, {
        ...array,
        version: array.version + 1,
        watch: watch && { ...watch, dueAtMs },
      });
    } catch (error) {
      failed += 1;
      plane.telemetry.warn('Could not check an array', { batchJobId: array.batchJobId, error });
    }
  };
  await pMap(
    arrays.filter((array) => !hasNews(array, words)),
    check,
    PARALLEL,
  );
  // Each of these may load a thousand jobs. Those that time does not reach stay due.
  const inTime = (array: Watched): Promise<void> | undefined =>
    plane.clock.now() < deadlineMs ? check(array) : undefined;
  await pMap(
    arrays.filter((array) => hasNews(array, words)),
    inTime,
    { concurrency: 4 },
  );
  return failed;
}

function hasNews(array: Watched, words: Words): boolean {
  const parent = words.get(array.batchJobId);
  if (!parent || hasEnded(parent) || parent.statusReason) return true;
  const { RUNNING = 0, SUCCEEDED = 0, FAILED = 0 } = parent.arrayProperties?.statusSummary ?? {};
  return (
    RUNNING + SUCCEEDED + FAILED > array.watch.moved ||
    (words.has(sampleOf(array)) && !isQuiet(words.get(sampleOf(array))))
  );
}

/** Brings each member that no longer just waits up to date. Returns what is left to watch. */
async function tellMembers(plane: Plane, array: Watched, deadlineMs: number): Promise<Watch | undefined> {
  const manifest = await loadManifest(plane, array.name);
  if (!manifest) return undefined;
  const { firstWaiting } = array.watch;
  const children = manifest.members
    .map(({ jobId }, index) => ({ jobId, index, id: childId(array.batchJobId, index) }))
    .slice(firstWaiting);
  const { words, error } = await pacedBatch(plane, deadlineMs).ask(children.map((child) => child.id));
  if (error) throw error as Error;

  const changed = children.filter((child) => !isQuiet(words.get(child.id)));
  const jobs = await loadJobs(
    plane,
    changed.map((child) => child.jobId),
  );
  const waits = (job: Job | undefined, id: string): job is Job =>
    !!job?.attempts.some((attempt) => attempt.runs.some((run) => run.id === id && run.state === 'waiting'));
  const behind = changed.flatMap(({ jobId, id }) => {
    const job = jobs.get(jobId);
    return waits(job, id) ? [job] : [];
  });
  const advanced = await reconcile(plane, behind, deadlineMs, words);
  if (advanced.jobs.size < behind.length) throw new Error('Not all members could be told');

  const waiting = children.filter(
    ({ jobId, id }) => isQuiet(words.get(id)) || waits(advanced.jobs.get(jobId), id),
  );
  const [first] = waiting;
  return first && { ...array.watch, firstWaiting: first.index, moved: array.size - waiting.length };
}
