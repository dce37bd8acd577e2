/** Reads a job's plan, and starts, watches and stops the group of its parts. decision/parts.ts says when. */
import { partsFileKey, partsPrefix, planFile } from '../../core/bucket/layout';
import { PARTS, planSchema } from '../../core/bucket/plan';
import type { Found } from '../../core/decision/observations';
import { haveAllEnded, mayBeAtWork } from '../../core/decision/parts';
import type { Attempt, Job } from '../../core/records/job';
import { driverFor, type Spec } from '../../core/spec/spec';
import { cancelGroup, startGroup } from '../groups/control';
import { summarize } from '../groups/summary';
import { type Ports, Rejected } from '../ports';
import { countJobs, loadGroup, readCounters } from '../stores/group-store';
import { loadJob } from '../stores/job-store';

/** For a job that may be split. Its name is random, since the job's id is known to those that wait for it. */
export const newPartsFolder = ({ clock }: Ports, spec: Spec): string | undefined =>
  driverFor(spec).splits ? `p${clock.uniqueId()}` : undefined;

/** A job can write over its plan at any time, so the parts run from a copy: the file of their group. */
export async function findPlan(ports: Ports, job: Job, { number }: Attempt): Promise<Found['plan']> {
  const key = partsPrefix(job.partsFolder ?? '') + planFile(job.id, number);
  const found = await ports.blobs.readJson(key, planSchema, PARTS.maxPlanBytes).catch((error: unknown) => {
    if (error instanceof Rejected) return { unreadable: error.message };
    throw error;
  });
  if (!found) return null;
  if ('unreadable' in found) return { flaw: found.unreadable };
  const { name: plan, parts, reused } = found.value;
  const fileKey = partsFileKey(ports.clock.uniqueId());
  await ports.blobs.write(fileKey, parts.map((part) => `${JSON.stringify(part)}\n`).join(''));
  const seconds = parts.reduce((sum, part) => sum + part.seconds, 0);
  const transferUsd = parts.reduce((sum, part) => sum + part.transferUsd, 0);
  return {
    groupId: `g${ports.clock.uniqueId()}`,
    fileKey,
    plan,
    total: parts.length,
    reused,
    seconds,
    transferUsd,
  };
}

/** Makes their group exist, and be called off if the job is to end. A late start must not undo a stop, so a stop creates it too. */
export async function startOrStopParts(ports: Ports, job: Job): Promise<void> {
  if (!job.parts) return;
  const { groupId: id, fileKey, total, outcome } = job.parts;
  if (!(await loadGroup(ports, id))) {
    const partsOf = { jobId: job.id, groupId: job.group?.id };
    const canceledAtMs = outcome && ports.clock.now();
    await startGroup(ports, { id, fileKey, total, partsOf, canceledAtMs, submittedBy: job.submittedBy }, []);
  }
  if (outcome) await cancelGroup(ports, id);
}

export async function findParts(ports: Ports, { parts }: Job): Promise<Found['parts']> {
  const group = parts && (await loadGroup(ports, parts.groupId));
  return group ? { group, ...(await readCounters(ports, group)) } : null;
}

export async function sumUpParts(ports: Ports, { parts }: Job): Promise<Found['sumOfParts']> {
  const group = parts && (await loadGroup(ports, parts.groupId));
  if (!group) return null;
  const counts = await countJobs(ports, group);
  const haveEnded = haveAllEnded(group, counts);
  let summary = await summarize(ports, group, counts);
  // Each call takes in a bounded number of them.
  for (let before = Infinity; haveEnded && summary.uncounted > 0 && summary.uncounted < before;) {
    before = summary.uncounted;
    summary = await summarize(ports, group, counts);
  }
  const { tally, uncounted, lingering } = summary;
  const isWhole = haveEnded && uncounted === 0;
  const [commonest] = tally.failures.toSorted((a, b) => b.count - a.count);
  return {
    usage: tally.usage,
    spentUsd: (await readCounters(ports, group)).spentUsd,
    isIdle: isWhole && !lingering.some(mayBeAtWork),
    isFinal: isWhole && lingering.length === 0,
    failedPart: commonest && (await loadJob(ports, commonest.exampleJobId)),
  };
}
