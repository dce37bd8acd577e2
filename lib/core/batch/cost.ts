/** What a job's containers used, and an estimate of what AWS bills for it. Budgets go by this, so it errs on the high side. */
import type { JobView } from '../api/schemas';
import type { Config } from '../deployment/config';
import { SHARING } from '../deployment/container';
import { type Amounts, type Attempt, driverOf, type Job, type Parts, type Run } from '../records/job';
import { FARGATE_USD_PER_HOUR, type Price, priceOf } from './prices';
import { poolOf } from './sizing';

export const MIN_BILLED_SECONDS = 60;
/** AWS bills a machine's start, and Batch does not tell that from the wait in its queue. So the wait counts, up to this. */
const MAX_START_SECONDS: Record<Price['basis'], number> = { fargate: 90, instances: 300, unknown: 300 };

const PRICE_BASIS =
  `On demand in us-east-1 (May 2026): on Fargate ${FARGATE_USD_PER_HOUR.vcpu} USD per vCPU-hour and ${FARGATE_USD_PER_HOUR.gib} ` +
  'per GiB-hour, on EC2 at least a whole instance for each node. With start-up, disk and a public address, for at least a minute. ' +
  'Dearer regions count up to 1.8 times that. Spot costs less.';

function secondsOf(run: Run, nowMs: number): number | undefined {
  // AWS also bills a container that was stopped, or failed, while it was starting.
  if (run.startedAtMs === undefined)
    return run.state === 'stopped' && run.startingAtMs !== undefined ? 0 : undefined;
  // Nobody saw a lost run stop: it is counted until Batch first left it out.
  const endMs = run.stoppedAtMs ?? (run.state === 'running' ? nowMs : run.missingSinceMs) ?? run.startedAtMs;
  return Math.max(0, endMs - run.startedAtMs) / 1000;
}

/**
 * A container's start, its minimum and, if it is shared, its last look for more work go to the job that it was started for.
 * Each further job pays for its own turn, and for the gap before it.
 */
function billedSeconds(
  { submittedAtMs, stoppedAtMs = 0, startedAtMs = stoppedAtMs, turn }: Run,
  seconds: number,
  { basis }: Price,
): number {
  if (turn?.host) return seconds + (turn.idleMs ?? 0) / 1000;
  const start = Math.min(Math.max(0, startedAtMs - submittedAtMs) / 1000, MAX_START_SECONDS[basis]);
  const lastLook = turn ? SHARING.lingerSeconds + SHARING.pollSeconds : 0;
  return Math.max(start + seconds + lastLook, MIN_BILLED_SECONDS);
}

const round = (value: number, decimals: number): number => Number(value.toFixed(decimals));

export const noUsage = (): Amounts => ({
  runSeconds: 0,
  vcpuSeconds: 0,
  memoryGiBSeconds: 0,
  gpuSeconds: 0,
  estimatedCostUsd: 0,
});

export const viewUsage = (amounts: Amounts): JobView['usage'] => ({
  runSeconds: round(amounts.runSeconds, 1),
  vcpuSeconds: round(amounts.vcpuSeconds, 1),
  memoryGiBSeconds: round(amounts.memoryGiBSeconds, 1),
  gpuSeconds: round(amounts.gpuSeconds, 1),
  estimatedCostUsd: round(amounts.estimatedCostUsd, 6),
  ...(amounts.unpriced && { unpriced: true }),
  priceBasis: PRICE_BASIS,
});

/** Counts its parts and every run, a duplicate or a driver that outlives its model too: AWS bills those as well. */
export function usageOf(job: Job, nowMs: number): JobView['usage'] {
  const total = { ...(job.parts?.usage ?? noUsage()) };
  for (const attempt of job.attempts) {
    const { vcpus, memoryMiB, gpus, nodes } = attempt.resources;
    const price = priceOf(attempt);
    for (const run of attempt.runs) {
      const seconds = secondsOf(run, nowMs);
      if (seconds === undefined) continue;
      total.runSeconds += seconds;
      total.vcpuSeconds += seconds * vcpus * nodes;
      total.memoryGiBSeconds += seconds * (memoryMiB / 1024) * nodes;
      total.gpuSeconds += seconds * gpus * nodes;
      total.estimatedCostUsd += (billedSeconds(run, seconds, price) / 3600) * price.usdPerHour;
      if (price.basis === 'unknown') total.unpriced = true;
    }
    if (driverOf(attempt)?.startedAtMs !== undefined) total.estimatedCostUsd += job.part?.transferUsd ?? 0;
  }
  return viewUsage(total);
}

/** What parts that are sized like this attempt will cost. Containers start until the pool is full, and then as others reach their age. */
export function estimatedCostOfParts(
  like: Attempt,
  { total, seconds }: Pick<Parts, 'total' | 'seconds'>,
  config: Config,
): number {
  const { basis, usdPerHour } = priceOf(like);
  const atOnce = (config.pools[poolOf(like.resources, config)]?.maxVcpus ?? Infinity) / like.resources.vcpus;
  const containers = Math.min(total, atOnce + seconds / (SHARING.maxLifeSeconds / 2));
  return ((seconds + containers * MAX_START_SECONDS[basis]) / 3600) * usdPerHour;
}

/** Cents, or three digits of a smaller sum. */
export const usdText = (usd: number): string =>
  `${usd.toLocaleString('en', usd < 1 ? { maximumSignificantDigits: 3 } : { minimumFractionDigits: 2, maximumFractionDigits: 2 })} USD`;
