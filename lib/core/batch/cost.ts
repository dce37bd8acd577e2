/** What a job's containers used, and a rough price for it. */
import type { JobView } from '../api/schemas';
import type { Attempt, Job, Run } from '../records/job';

const USD_PER_VCPU_HOUR = 0.04048;
const USD_PER_GIB_HOUR = 0.004445;
const MIN_BILLED_SECONDS = 60;

const PRICE_BASIS =
  `On-demand Fargate in us-east-1 (May 2026): ${USD_PER_VCPU_HOUR} USD per vCPU-hour and ` +
  `${USD_PER_GIB_HOUR} per GiB-hour, for at least a minute. Spot costs less; GPUs and start-up are left out.`;

export const usdPerHour = ({ vcpus, memoryMiB, nodes }: Attempt['resources']): number =>
  nodes * (vcpus * USD_PER_VCPU_HOUR + (memoryMiB / 1024) * USD_PER_GIB_HOUR);

function secondsOf(run: Run, nowMs: number): number | undefined {
  if (run.startedAtMs === undefined) return undefined;
  // Nobody saw a lost run stop: it is counted until Batch first left it out.
  const endMs = run.stoppedAtMs ?? (run.state === 'running' ? nowMs : run.missingSinceMs) ?? run.startedAtMs;
  return Math.max(0, endMs - run.startedAtMs) / 1000;
}

const round = (value: number, decimals: number): number => Number(value.toFixed(decimals));

type Amounts = Omit<JobView['usage'], 'priceBasis'>;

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
  priceBasis: PRICE_BASIS,
});

/** Counts every run, a duplicate or a driver that outlives its model too: AWS bills those as well. */
export function usageOf(job: Job, nowMs: number): JobView['usage'] {
  const total = noUsage();
  for (const { resources, runs } of job.attempts) {
    const vcpus = resources.vcpus * resources.nodes;
    const gib = (resources.memoryMiB / 1024) * resources.nodes;
    for (const run of runs) {
      const seconds = secondsOf(run, nowMs);
      if (seconds === undefined) continue;
      total.runSeconds += seconds;
      total.vcpuSeconds += seconds * vcpus;
      total.memoryGiBSeconds += seconds * gib;
      total.gpuSeconds += seconds * resources.gpus * resources.nodes;
      // The minimum is for a container, and so for the job that it was started for.
      const billedHours = Math.max(seconds, run.turn?.host ? 0 : MIN_BILLED_SECONDS) / 3600;
      total.estimatedCostUsd += billedHours * usdPerHour(resources);
    }
  }
  return viewUsage(total);
}
