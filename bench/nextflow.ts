/**
 * A model of Nextflow's submission, from its published behaviour, against the same simulated Batch.
 * It only submits: leaving out its status polling favours it.
 */
import { Throttled } from '../lib/app/ports';
import { DEFAULT_BATCH, FakeBatch } from '../test/simulation/fakes/batch';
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

/** Nextflow's speed depends on the size of its head node, so each of these is tried. */
export const HEAD_NODE_CPUS = [2, 4, 8];
const THREADS_PER_CPU = 5;
const NEXTFLOW_RETRIES = 10;
const SDK_ATTEMPTS = 3;

/**
 * Nextflow's limiter starts at 50/s. A throttle halves it, at most once a second; a hundred successes that had to
 * wait raise it by a fifth. A task takes one permit, sleeps n seconds before retry n, and the SDK retries beneath.
 */
function runOn(cpus: number, count: number, limit: Limit, arraySize: number) {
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
  for (let i = 0; i < cpus * THREADS_PER_CPU; i++) {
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

/** The figures for each head node, in the order of HEAD_NODE_CPUS. */
export const nextflow = (count: number, limit: Limit, arraySize = 1) =>
  Promise.all(HEAD_NODE_CPUS.map((cpus) => runOn(cpus, count, limit, arraySize)));
