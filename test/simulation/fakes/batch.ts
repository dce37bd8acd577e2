/** The model of Batch that local mode uses too, behind a quota, with machines that come at a set pace. */
import { type BatchApi, Rejected, Throttled } from '../../../lib/app/ports';
import type { BatchJob, SubmitRequest } from '../../../lib/core/batch/batch';
import { type Config, jobDefinitionName } from '../../../lib/core/deployment/config';
import { RUNNER_COMMAND } from '../../../lib/core/deployment/container';
import { TRACKED_STATES } from '../../../lib/core/deployment/functions';
import { BatchModel, type Launch } from '../../../lib/local/batch/model';
import { Quota } from '../../../lib/local/batch/quota';
import { BatchError } from '../../../lib/local/batch/requests';
import type { Network, Wire } from '../wire';

export interface BatchOptions {
  callsPerSecond: number;
  sharedQuota: boolean;
  startsPerSecond: number;
  /** Containers at once. */
  slots: number;
  visibilityLagMs: number;
}

export const DEFAULT_BATCH: BatchOptions = {
  callsPerSecond: 50,
  sharedQuota: false,
  startsPerSecond: 20,
  slots: 5000,
  visibilityLagMs: 0,
};
const BURST = 5;

export interface BatchHooks {
  onEvent(detail: BatchJob): void;
  /** Must end with `model.exited`, and resolve then. */
  run(launch: Launch): Promise<void>;
  onStop(id: string): void;
  onSubmit?(request: SubmitRequest, batchJobId: string): void;
  onTerminate?(id: string): void;
}

export class FakeBatch {
  readonly model: BatchModel;
  readonly quota: Quota;
  readonly accepted = new Map<string, number>();
  throttled = 0;
  occupied = 0;
  private nextStartMs = 0;
  private wake?: () => void;

  constructor(
    private readonly network: Network,
    config: Config,
    readonly options: BatchOptions,
    private readonly hooks: BatchHooks,
  ) {
    const now = () => network.time.nowMs;

    this.model = new BatchModel({
      ...catalogOf(config),
      now,
      newId: () => `${network.chance.id()}-4000-8000-0000`,
      visibilityLagMs: options.visibilityLagMs,
      eventStates: TRACKED_STATES,
      onEvent: (detail) => hooks.onEvent(detail),
      onStop: (id) => hooks.onStop(id),
    });
    this.quota = new Quota({
      now,
      callsPerSecond: options.callsPerSecond,
      burst: BURST,
      shared: options.sharedQuota,
    });
    network.time.spawn(() => this.schedule());
  }

  port(wire: Wire): BatchApi {
    const { model, network, hooks } = this;
    const call = <T>(action: string, effect: () => T) =>
      wire.call('batch', `batch:${action}`, () => this.admit(action, effect));
    const read = <T>(jobs: T[]): T[] => (wire.received(jobs.length * 1500), jobs);
    return {
      submit: (request) =>
        call('SubmitJob', () => {
          if (network.fault('doubleSubmit')) this.submit(request);
          return this.submit(request);
        }),
      describe: (jobs) => call('DescribeJobs', () => read(model.describeJobs({ jobs }).jobs)),
      list: (jobQueue, filter, nextToken) =>
        call('ListJobs', () => {
          const criteria =
            'status' in filter
              ? { jobStatus: filter.status }
              : {
                  filters: [
                    'name' in filter
                      ? { name: 'JOB_NAME', values: [filter.name] }
                      : { name: 'AFTER_CREATED_AT', values: [String(filter.createdAfterMs)] },
                  ],
                };
          const page = model.listJobs({ jobQueue, nextToken, ...criteria });
          return { jobs: page.jobSummaryList, cursor: page.nextToken };
        }),
      terminate: (ids, reason) =>
        call('TerminateJobs', () => {
          const throttled = new Set(ids.filter(() => network.fault('throttle')));
          for (const id of ids) if (!throttled.has(id)) hooks.onTerminate?.(id);
          if (throttled.size === 0 && network.fault('ignoredTermination')) return [];
          const { errors } = model.terminateJobs({ jobs: ids, reason }, (id) => throttled.has(id));
          return errors.map(({ job }) => ({ id: job, throttled: true }));
        }),
    };
  }

  submit(request: SubmitRequest): string {
    const { jobId } = this.model.submitJob(request);
    this.hooks.onSubmit?.(request, jobId);
    this.poke();
    return jobId;
  }

  /** Lets the scheduler look again, after a change to `options`. */
  poke(): void {
    this.wake?.();
  }

  private admit<T>(action: string, effect: () => T): T {
    try {
      if (this.network.fault('throttle'))
        throw new BatchError('TooManyRequestsException', 'Too Many Requests');
      this.quota.take(action);
      this.accepted.set(action, (this.accepted.get(action) ?? 0) + 1);
      return effect();
    } catch (error) {
      if (!(error instanceof BatchError)) throw error;
      if (error.name === 'ClientException') throw new Rejected(error.message);
      this.throttled += 1;
      throw new Throttled(error.message);
    }
  }

  private async schedule(): Promise<never> {
    const { time } = this.network;
    for (;;) {
      const [launch] = (this.occupied < this.options.slots && this.model.place()) || [];
      if (!launch) {
        await new Promise<void>((wake) => (this.wake = wake));
        continue;
      }
      this.occupied += 1;
      time.spawn(async () => {
        await this.hooks.run(launch);
        this.occupied -= 1;
        this.poke();
      });
      // Timers are rounded up, so the pace is kept against the clock.
      this.nextStartMs = Math.max(this.nextStartMs, time.nowMs - 10) + 1000 / this.options.startsPerSecond;
      await time.sleep(this.nextStartMs - time.nowMs);
    }
  }
}

function catalogOf(config: Config) {
  const container = { image: 'trainer', command: RUNNER_COMMAND, environment: [], resourceRequirements: [] };
  return {
    queues: Object.values(config.pools).flatMap(({ queues }) => [
      { name: queues.lone, priority: 10, fargate: true },
      { name: queues.group, priority: 1, fargate: true },
    ]),
    definitions: Object.keys(config.images).map((image) => ({
      name: jobDefinitionName(config.prefix, image, 'fargate'),
      fargate: true,
      container,
    })),
  };
}
