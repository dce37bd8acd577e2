/** Step Functions, running our two machines under its quotas. */
import { Throttled, type Workflows } from '../../../lib/app/ports';
import type { Ticket } from '../../../lambdas/submitter/submitter';
import type { Lane } from '../../../lib/core/deployment/config';
import type { Answer } from '../../../lib/core/records/job';
import { CALLBACK_TIMEOUT_SECONDS } from '../../../lib/core/deployment/functions';
import { Bucket } from '../time';
import type { Network, Wire } from '../wire';

/** Burst and refill, of us-east-1 and of most other regions. */
export const QUOTAS = {
  large: { start: [1300, 300], answer: [3000, 500], describe: [300, 15], transition: [5000, 5000] },
  small: { start: [800, 150], answer: [1500, 300], describe: [250, 10], transition: [800, 800] },
} as const;

/** Real tokens are about this long, and they are most of a waiting job's record. */
const TOKEN_PADDING = 'A'.repeat(900);
const SDK_ATTEMPTS = 3;

interface Execution {
  readonly name: string;
  readonly jobId: string;
  readonly lane: Lane;
  token?: string;
  enteredAtMs: number;
}

export interface Targets {
  send(ticket: Ticket): void;
  step(input: { groupId: string; execution: number }): Promise<Answer | undefined>;
}

export class FakeWorkflows {
  readonly open = new Map<string, Execution>();
  launchers = 0;
  transitions = 0;
  private readonly names = new Set<string>();
  private readonly buckets;
  private serials = 0;

  constructor(
    private readonly network: Network,
    region: keyof typeof QUOTAS,
    private readonly targets: Targets,
  ) {
    const bucket = ([burst, perSecond]: readonly [number, number]) =>
      new Bucket(network.time, burst, perSecond);
    const { start, answer, describe, transition } = QUOTAS[region];
    this.buckets = {
      start: bucket(start),
      answer: bucket(answer),
      describe: bucket(describe),
      transition: bucket(transition),
    };
    network.time.spawn(() => this.timeOutCallbacks());
  }

  port(wire: Wire): Workflows {
    const call = async <T>(action: string, bucket: Bucket, attempts: number, effect: () => T): Promise<T> => {
      for (let tries = 1; ; tries++) {
        const reply = await wire.call('states', action, () =>
          bucket.take() ? { value: effect() } : undefined,
        );
        if (reply) return reply.value;
        if (tries === attempts) throw new Throttled(`${action}: Rate exceeded`);
        await wire.sleep(this.network.chance.next() * 500 * 2 ** tries);
      }
    };
    const { start, answer, describe } = this.buckets;
    return {
      startJob: (jobId, execution, lane) =>
        call('states:StartExecution', start, lane === 'group' ? 1 : SDK_ATTEMPTS, () =>
          this.startJob(jobId, execution, lane),
        ),
      startLauncher: (groupId, execution) =>
        call('states:StartExecution', start, SDK_ATTEMPTS, () => {
          if (this.isNew(`${groupId}_${execution}`))
            this.network.time.spawn(() => this.launch({ groupId, execution }));
        }),
      jobExecution: (jobId, execution) =>
        call('states:DescribeExecution', describe, 1, () => {
          const name = `${jobId}_${execution}`;
          return this.open.has(name) ? 'open' : this.names.has(name) ? 'closed' : 'missing';
        }),
      answer: (token, output) =>
        call('states:SendTaskSuccess', answer, SDK_ATTEMPTS, () => this.answer(token, output)),
    };
  }

  /** As an operator's StopExecution would. */
  stop(name: string): void {
    this.open.delete(name);
  }

  /** As if the execution had waited for an answer until its timeout. */
  timeOut(name: string): void {
    const execution = this.open.get(name);
    if (execution?.token) this.enterAttempt(execution);
  }

  private isNew(name: string): boolean {
    return !this.names.has(name) && !!this.names.add(name);
  }

  private startJob(jobId: string, count: number, lane: Lane): void {
    const execution = { name: `${jobId}_${count}`, jobId, lane, enteredAtMs: 0 };
    if (!this.isNew(execution.name)) return;
    this.open.set(execution.name, execution);
    this.after(2, 0, () => this.enterAttempt(execution));
  }

  private enterAttempt(execution: Execution): void {
    if (!this.open.has(execution.name)) return;
    const { jobId, lane } = execution;
    execution.token = `${execution.name} ${++this.serials} ${TOKEN_PADDING}`;
    execution.enteredAtMs = this.network.time.nowMs;
    this.targets.send({
      jobId,
      lane,
      token: execution.token,
      enteredAt: new Date(execution.enteredAtMs).toISOString(),
    });
  }

  private answer(token: string, { done, waitSeconds }: Answer): void {
    const execution = this.open.get(token.slice(0, token.indexOf(' ')));
    if (execution?.token !== token) return;
    execution.token = undefined;
    if (done) this.after(2, 0, () => this.open.delete(execution.name));
    else this.after(3, waitSeconds * 1000, () => this.enterAttempt(execution));
  }

  /** Throttled transitions are not lost, only late. */
  private after(transitions: number, waitMs: number, next: () => unknown): void {
    if (!this.buckets.transition.take(transitions)) {
      return this.network.time.spawn(() => this.after(transitions, waitMs, next), 1000);
    }
    this.transitions += transitions;
    this.network.time.spawn(next, waitMs + 20 * transitions);
  }

  private async timeOutCallbacks(): Promise<never> {
    const { time } = this.network;
    for (;;) {
      await time.sleep(3_600_000);
      for (const { token, enteredAtMs } of this.open.values()) {
        if (token && time.nowMs - enteredAtMs >= CALLBACK_TIMEOUT_SECONDS * 1000)
          this.answer(token, { done: false, waitSeconds: 10 });
      }
    }
  }

  private async launch(input: { groupId: string; execution: number }): Promise<void> {
    this.launchers += 1;
    for (let failures = 0; failures < 5;) {
      const answer = await this.targets.step(input);
      this.transitions += 3;
      if (answer?.done) break;
      failures = answer ? 0 : failures + 1;
      await this.network.time.sleep(60 + 1000 * (answer?.waitSeconds ?? 2 ** failures));
    }
    this.launchers -= 1;
  }
}
