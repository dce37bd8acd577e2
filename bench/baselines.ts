/**
 * Models of two peers' submission, from their published behaviour, against the same simulated Batch.
 * They only submit: leaving out their status polling favours them.
 */
import { Throttled } from '../lambdas/control/ports';
import { DEFAULT_BATCH, FakeBatch } from '../test/simulation/fakes/batch';
import { QUOTAS } from '../test/simulation/fakes/workflows';
import { Chance, START_MS, VirtualTime } from '../test/simulation/time';
import { Network, NO_FAULTS, Wire } from '../test/simulation/wire';
import { CONFIG, foreignRequest } from '../test/simulation/world';
import { DROP } from './scenarios';

export type Limit = number | 'drops';

class Service {
  readonly time = new VirtualTime();
  readonly chance = new Chance(1);
  submitted = 0;
  failed = 0;
  private readonly network = new Network(this.time, this.chance, NO_FAULTS);
  private readonly batch: FakeBatch;

  constructor(private readonly limit: Limit) {
    const options = { ...DEFAULT_BATCH, slots: 0, callsPerSecond: limit === 'drops' ? DROP.high : limit };
    this.batch = new FakeBatch(this.network, CONFIG, options, {
      onEvent() {},
      onStop() {},
      run: async () => {},
    });
    if (limit !== 'drops') return;
    this.time.spawn(() => this.batch.quota.setRate(DROP.low), DROP.fromMs);
    this.time.spawn(() => this.batch.quota.setRate(DROP.high), DROP.fromMs + DROP.forMs);
  }

  /** Each caller has a CPU of its own. Returns false on a throttle. */
  async submit(size = 1): Promise<boolean> {
    const request = { ...foreignRequest('peer'), arrayProperties: size > 1 ? { size } : undefined };
    try {
      await this.batch.port(new Wire(this.network, Infinity, () => {})).submit(request);
      this.submitted += size;
      return true;
    } catch (error) {
      if (error instanceof Throttled) return false;
      throw error;
    }
  }

  async figures(count: number) {
    await this.time.runUntil(() => this.submitted + this.failed >= count, 7 * 24 * 3_600_000);
    const seconds = (this.time.nowMs - START_MS) / 1000;
    const calls = this.network.total('batch:');
    const used = this.limit === 'drops' ? NaN : (calls - this.batch.throttled) / (this.limit * seconds);
    return {
      minutes: seconds / 60,
      used,
      throttled: this.batch.throttled / calls,
      failed: this.failed,
      submitCallsPerJob: calls / count,
    };
  }
}

/** Five threads for each CPU of an eight-CPU head node. */
const NEXTFLOW_THREADS = 40;
const NEXTFLOW_RETRIES = 10;
const SDK_ATTEMPTS = 3;

/**
 * Nextflow's limiter starts at 50/s. A throttle halves it, at most once a second; a hundred successes that had to
 * wait raise it by a fifth. A task takes one permit, sleeps n seconds before retry n, and the SDK retries beneath.
 */
export function nextflow(count: number, limit: Limit, arraySize = 1) {
  const service = new Service(limit);
  const { time, chance } = service;
  const limiter = { perSecond: 50, nextAtMs: 0, slowedAtMs: 0, successes: 0 };
  let left = count;

  const withSdkRetries = async (size: number) => {
    for (let tries = 1; !(await service.submit(size)); tries++) {
      if (tries === SDK_ATTEMPTS) return false;
      await time.sleep(chance.next() * 1000 * 2 ** (tries - 1));
    }
    return true;
  };
  const task = async (size: number) => {
    const waitMs = Math.max(0, limiter.nextAtMs - time.nowMs);
    limiter.nextAtMs = time.nowMs + waitMs + 1000 / limiter.perSecond;
    await time.sleep(waitMs);
    for (let retry = 1; !(await withSdkRetries(size)); retry++) {
      limiter.successes = 0;
      if (time.nowMs - limiter.slowedAtMs > 1000)
        Object.assign(limiter, {
          perSecond: Math.max(1 / 60, limiter.perSecond / 2),
          slowedAtMs: time.nowMs,
        });
      if (retry > NEXTFLOW_RETRIES) return void (service.failed += size);
      await time.sleep(retry * 1000);
    }
    if (waitMs > 0 && ++limiter.successes >= 100)
      Object.assign(limiter, { perSecond: limiter.perSecond * 1.2, successes: 0 });
  };
  for (let i = 0; i < NEXTFLOW_THREADS; i++) {
    time.spawn(async () => {
      while (left > 0) {
        const size = Math.min(arraySize, left);
        left -= size;
        await task(size);
      }
    });
  }
  return service.figures(count);
}

/** One execution for each job, started as fast as the quota allows, with Metaflow's retry settings. */
export function stepFunctionsAlone(count: number, limit: Limit) {
  const service = new Service(limit);
  const { time, chance } = service;
  const [burst, perSecond] = QUOTAS.large.start;
  const execution = async () => {
    for (let retry = 1; !(await service.submit()); retry++) {
      if (retry > 10) return void (service.failed += 1);
      await time.sleep(chance.next() * Math.min(60_000, 1000 * 2 ** retry));
    }
  };
  time.spawn(async () => {
    for (let i = 0; i < count; i++) {
      await time.sleep(START_MS + ((i - burst) / perSecond) * 1000 - time.nowMs);
      time.spawn(execution);
    }
  });
  return service.figures(count);
}
