/** Batch, through the shared limiter. No call to Batch is made any other way. */
import type { BatchJob } from '../../core/batch/batch';
import type { Lane } from '../../core/deployment/config';
import { chunks } from '../collections';
import { type Limit, pace, type Undone } from './limiter';
import { type BatchFilter, type Ports, Throttled } from '../ports';

export const BATCH_LIMIT = 'batch';

/** Who may book further ahead is served first: checks and terminations, then standalone jobs, then groups. */
const HORIZON_MS: Record<Lane | 'control', number> = { group: 600, lone: 1800, control: 3000 };
const PATIENCE_MS = 10_000;
const DESCRIBE_IDS = 100;
const TERMINATE_IDS = 50;

export class PacedBatch {
  constructor(
    private readonly ports: Ports,
    private readonly deadlineMs?: number,
  ) {}

  /** One permit for each item. Returns the items that were not done. */
  each<Item>(
    caller: keyof typeof HORIZON_MS,
    items: readonly Item[],
    call: (item: Item) => Promise<void>,
  ): Promise<Undone<Item>[]> {
    const { config, clock, telemetry } = this.ports;
    const limit: Limit = {
      name: BATCH_LIMIT,
      caller,
      ceiling: config.batchCallsPerSecond,
      horizonMs: HORIZON_MS[caller],
      catchUpMs: 0,
    };
    return pace(this.ports, limit, {
      items,
      deadlineMs: this.deadlineMs ?? clock.now() + PATIENCE_MS,
      call: (item) =>
        call(item).catch((error: unknown) => {
          if (error instanceof Throttled) telemetry.count('BatchThrottles', 1);
          throw error;
        }),
    });
  }

  /** Any one call that is safe to repeat. */
  async call<Result>(call: () => Promise<Result>): Promise<Result> {
    const results: Result[] = [];
    const [undone] = await this.each('control', [call], async () => void results.push(await call()));
    if (undone) throw undone.error;
    return results[0] as Result;
  }

  /** Batch's answer on each id: null where it was left out, and nothing at all where the call failed. */
  async ask(ids: readonly string[]): Promise<{ batchJobs: Map<string, BatchJob | null>; error?: unknown }> {
    const batchJobs = new Map<string, BatchJob | null>();
    const [undone] = await this.each('control', chunks([...new Set(ids)], DESCRIBE_IDS), async (chunk) => {
      const jobs = await this.ports.batch.describe(chunk);
      for (const id of chunk) batchJobs.set(id, null);
      for (const job of jobs) batchJobs.set(job.jobId, job);
    });
    return { batchJobs, error: undone?.error };
  }

  /** The jobs that Batch knows among these. Fails unless all were asked about. */
  async describe(ids: readonly string[]): Promise<Map<string, BatchJob>> {
    const { batchJobs, error } = await this.ask(ids);
    if (error) throw error as Error;
    return new Map([...batchJobs].filter((entry): entry is [string, BatchJob] => entry[1] !== null));
  }

  list(queue: string, filter: BatchFilter, cursor?: string): Promise<{ jobs: BatchJob[]; cursor?: string }> {
    return this.call(() => this.ports.batch.list(queue, filter, cursor));
  }

  /** Returns the ids that Batch did not take. */
  async terminate(ids: readonly string[], reason: string): Promise<string[]> {
    const refused: string[] = [];
    const work = chunks([...new Set(ids)], TERMINATE_IDS).map((chunk) => ({ ids: chunk }));
    const undone = await this.each('control', work, async (chunk) => {
      const errors = await this.ports.batch.terminate(chunk.ids, reason);
      refused.push(...errors.filter((error) => !error.throttled).map((error) => error.id));
      // A call can succeed and still throttle some of its jobs.
      chunk.ids = errors.filter((error) => error.throttled).map((error) => error.id);
      if (chunk.ids.length > 0) throw new Throttled('Batch throttled some terminations');
    });
    return [...refused, ...undone.flatMap(({ item }) => item.ids)];
  }
}

export const pacedBatch = (ports: Ports, deadlineMs?: number): PacedBatch =>
  new PacedBatch(ports, deadlineMs);
