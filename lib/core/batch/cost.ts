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

/** Counts every run, a duplicate or a driver that outlives its model too: AWS bills those as well. */
export function usageOf(job: Job, nowMs: number): JobView['usage'] {
  const total = { run: 0, vcpu: 0, gib: 0, gpu: 0, usd: 0 };
  for (const { resources, runs } of job.attempts) {
    const vcpus = resources.vcpus * resources.nodes;
    const gib = (resources.memoryMiB / 1024) * resources.nodes;
    for (const run of runs) {
      const seconds = secondsOf(run, nowMs);
      if (seconds === undefined) continue;
      total.run += seconds;
      total.vcpu += seconds * vcpus;
      total.gib += seconds * gib;
      total.gpu += seconds * resources.gpus * resources.nodes;
      // The minimum is for a container, and so not for each of the jobs that share one.
      const billedHours =
        Math.max(seconds, run.turn?.host || run.turn?.ended ? 0 : MIN_BILLED_SECONDS) / 3600;
      total.usd += billedHours * usdPerHour(resources);
    }
  }
  return {
    runSeconds: round(total.run, 1),
    vcpuSeconds: round(total.vcpu, 1),
    memoryGiBSeconds: round(total.gib, 1),
    gpuSeconds: round(total.gpu, 1),
    estimatedCostUsd: round(total.usd, 6),
    priceBasis: PRICE_BASIS,
  };
}
