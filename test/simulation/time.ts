/** Virtual time and seeded chance. One seed gives one run, event for event. */
import { xoroshiro128plus } from 'pure-rand/generator/xoroshiro128plus';

/** Timers are rounded up to this, so that many share one turn of the real event loop. */
const TICK_MS = 4;
export const START_MS = Date.UTC(2030, 0, 1);

interface Tick {
  promise: Promise<void>;
  fire: () => void;
}

export class VirtualTime {
  private readonly ticks = new Map<number, Tick>();
  private readonly heap: number[] = [];
  private crashed?: { error: unknown };

  constructor(public nowMs = START_MS) {}

  sleep(ms: number): Promise<void> {
    if (ms <= 0) return Promise.resolve();
    const atMs = Math.ceil((this.nowMs + ms) / TICK_MS) * TICK_MS;
    let tick = this.ticks.get(atMs);
    if (!tick) {
      let fire!: () => void;
      tick = { promise: new Promise((resolve) => (fire = resolve)), fire };
      this.ticks.set(atMs, tick);
      push(this.heap, atMs);
    }
    return tick.promise;
  }

  /** Starts something of the simulated world. An error in it is a bug, and ends the run. */
  spawn(work: () => unknown, afterMs = 0): void {
    this.sleep(afterMs)
      .then(work)
      .catch((error) => (this.crashed ??= { error }));
  }

  /** Returns false if the limit came first. */
  async runUntil(done: () => boolean, limitMs: number): Promise<boolean> {
    const endMs = this.nowMs + limitMs;
    for (;;) {
      // Everything that can go on without time passing does so before the next tick.
      await new Promise(setImmediate);
      if (this.crashed) throw this.crashed.error;
      if (done()) return true;
      if (this.heap.length === 0 || this.heap[0]! > endMs) {
        this.nowMs = endMs;
        return false;
      }
      this.nowMs = pop(this.heap);
      this.ticks.get(this.nowMs)!.fire();
      this.ticks.delete(this.nowMs);
    }
  }

  async pass(ms: number): Promise<void> {
    await this.runUntil(() => false, ms);
  }

  async finish<T>(work: Promise<T>): Promise<T> {
    let settled = false;
    const settle = () => (settled = true);
    work.then(settle, settle);
    if (!(await this.runUntil(() => settled, 3_600_000)))
      throw new Error('It did not end in a simulated hour');
    return work;
  }
}

function push(heap: number[], value: number): void {
  let at = heap.length;
  for (; at > 0 && heap[(at - 1) >> 1]! > value; at = (at - 1) >> 1) heap[at] = heap[(at - 1) >> 1]!;
  heap[at] = value;
}

function pop(heap: number[]): number {
  const [top, last] = [heap[0]!, heap.pop()!];
  let at = 0;
  for (let child = 1; child < heap.length; child = 2 * at + 1) {
    if (heap[child + 1]! < heap[child]!) child += 1;
    if (heap[child]! >= last) break;
    heap[at] = heap[child]!;
    at = child;
  }
  if (heap.length > 0) heap[at] = last;
  return top;
}

export class Chance {
  private readonly source: ReturnType<typeof xoroshiro128plus>;

  constructor(seed: number) {
    this.source = xoroshiro128plus(seed);
    // Neighbouring seeds begin alike.
    for (let i = 0; i < 16; i++) this.source.next();
  }

  next = (): number => (this.source.next() >>> 0) / 2 ** 32;
  happens = (probability: number): boolean => probability > 0 && this.next() < probability;
  between = (low: number, high: number): number => low + this.next() * (high - low);
  int = (low: number, high: number): number => Math.floor(this.between(low, high + 1));
  pick = <T>(options: readonly T[]): T => options[this.int(0, options.length - 1)]!;
  id = (): string => Array.from({ length: 20 }, () => this.int(0, 35).toString(36)).join('');
}

/** A service's rate limit. */
export class Bucket {
  private tokens: number;
  private atMs: number;

  constructor(
    private readonly time: VirtualTime,
    private readonly burst: number,
    private readonly perSecond: number,
  ) {
    this.tokens = burst;
    this.atMs = time.nowMs;
  }

  take(amount = 1): boolean {
    this.tokens = Math.min(this.burst, this.tokens + ((this.time.nowMs - this.atMs) / 1000) * this.perSecond);
    this.atMs = this.time.nowMs;
    if (this.tokens < amount) return false;
    this.tokens -= amount;
    return true;
  }
}
