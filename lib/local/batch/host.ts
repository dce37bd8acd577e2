/** The machines of the local Batch: each container is a sandboxed process. */
import { randomUUID } from 'node:crypto';
import { LOOPBACK } from '../loopback';
import { type Sandbox, startSandbox } from '../sandbox';
import type { Catalog } from './catalog';
import { BatchModel, type Exit, type Launch, type ModelOptions } from './model';
import type { Reporter } from './reporting';

const STOP_TIMEOUT_MS = 30_000;
const TIMEOUT_CHECK_MS = 1000;

/** Hears of all that it would take to restore Batch. */
export interface BatchHistory {
  readonly submitted: NonNullable<ModelOptions['onSubmit']>;
  readonly changed: ModelOptions['onEvent'];
}

export interface HostOptions {
  readonly history?: BatchHistory;
  readonly catalog: Catalog;
  /** Jobs at once. A multi-node job takes one. */
  readonly slots: number;
  readonly reporter: Pick<Reporter, 'announce' | 'record'>;
  /** Stands in for pulling an image: gets it ready, and returns the variables that it would bring. */
  readonly pull: (launch: Launch) => Promise<NodeJS.ProcessEnv>;
}

interface Task {
  readonly stopped: AbortController;
  sandbox?: Sandbox;
  killTimer?: NodeJS.Timeout;
}

export class Host {
  readonly model: BatchModel;
  private readonly tasks = new Map<string, Task>();
  private readonly jobs = new Set<Promise<unknown>>();
  private readonly timeouts: NodeJS.Timeout;
  private isClosed = false;
  private isDraining = false;

  constructor(private readonly options: HostOptions) {
    this.model = new BatchModel({
      ...options.catalog,
      now: Date.now,
      newId: randomUUID,
      onSubmit: options.history?.submitted,
      onEvent: (detail) => {
        if (this.isClosed) return;
        options.history?.changed(detail);
        options.reporter.announce(detail);
      },
      onStop: (id) => this.stop(id),
    });
    this.timeouts = setInterval(() => this.model.enforceTimeouts(), TIMEOUT_CHECK_MS);
  }

  /** Starts runnable jobs in the free slots. */
  fill(): void {
    while (!this.isClosed && !this.isDraining && this.jobs.size < this.options.slots) {
      const launches = this.model.place();
      if (!launches) return;
      const job = Promise.all(launches.map((launch, node) => this.run(launch, node))).then(() => {
        this.jobs.delete(job);
        this.fill();
      });
      this.jobs.add(job);
    }
  }

  get running(): number {
    return this.jobs.size;
  }

  /** Starts no more jobs, and resolves when those that run have ended. */
  async drain(): Promise<void> {
    this.isDraining = true;
    await Promise.all(this.jobs);
  }

  /** Kills every job, and resolves when none of their processes is left. */
  async close(): Promise<void> {
    this.isClosed = true;
    clearInterval(this.timeouts);
    for (const { stopped, sandbox } of this.tasks.values()) {
      stopped.abort();
      sandbox?.kill('SIGKILL');
    }
    await Promise.all(this.jobs);
  }

  private async run(launch: Launch, node: number): Promise<void> {
    const task: Task = { stopped: new AbortController() };
    this.tasks.set(launch.id, task);
    const exit = await this.execute(launch, node, task);
    clearTimeout(task.killTimer);
    this.tasks.delete(launch.id);
    this.model.exited(launch.id, exit);
  }

  private async execute(launch: Launch, node: number, task: Task): Promise<Exit> {
    const { signal } = task.stopped;
    let failure = 'CannotPullContainerError';
    try {
      const stopped = new Promise<undefined>((resolve) =>
        signal.addEventListener('abort', () => resolve(undefined)),
      );
      const image = await Promise.race([this.options.pull(launch), stopped]);
      if (signal.aborted) return {};
      failure = 'CannotStartContainerError';
      const sandbox = startSandbox(launch.container.command, (directory) => ({
        HOME: directory,
        ...image,
        ...launch.variables,
        ...(node > 0 && { AWS_BATCH_JOB_MAIN_NODE_PRIVATE_IPV4_ADDRESS: LOOPBACK }),
      }));
      task.sandbox = sandbox;
      if (sandbox.pid !== undefined) this.model.started(launch.id);
      const [exitCode] = await Promise.all([
        sandbox.exit,
        this.options.reporter.record(launch.logStreamName, sandbox.output),
      ]);
      return { exitCode };
    } catch (error) {
      return { statusReason: 'Task failed to start', reason: `${failure}: ${explain(error, launch)}` };
    }
  }

  /** As ECS does: SIGTERM to the main process alone, and SIGKILL if it takes too long. */
  private stop(id: string): void {
    const task = this.tasks.get(id);
    if (!task) return;
    task.stopped.abort();
    task.sandbox?.kill('SIGTERM');
    task.killTimer = setTimeout(() => task.sandbox?.kill('SIGKILL'), STOP_TIMEOUT_MS);
  }
}

function explain(error: unknown, { container }: Launch): string {
  const { code, syscall, message } = error as NodeJS.ErrnoException;
  const isMissing = code === 'ENOENT' && syscall?.startsWith('spawn');
  return isMissing ? `exec: "${container.command[0]}": executable file not found in $PATH` : message;
}
