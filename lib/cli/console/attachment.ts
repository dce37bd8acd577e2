/** The console's hold on its plane. A local plane has a new port and secret at each launch, so it is found anew. */
import { resolve } from 'node:path';
import { CatherdError } from '../../client';
import { reasonOf } from '../../client/core/retry';
import { collect } from '../../client/core/sequences';
import { isGone, type Transport } from '../../client/core/transport';
import { signedTransport } from '../../client/node/http';
import { isLoopback } from '../../client/node/signing';
import { type Launch, probe, runningPlanes } from '../../local/registry';
import { registryIn } from '../../local/state/folder';
import type { Cli } from '../context';
import { Failure } from '../process/failure';
import { sharing, stateTarget, type Target } from '../target';
import { refusal } from './refusal';

const WATCH_MS = 2000;

/** Its port is closed. A local plane's may also be another program's by now, which refuses the request. */
function hasEnded({ url, local }: Target, error: unknown): boolean {
  if (!(error instanceof CatherdError) || !isLoopback(new URL(url))) return false;
  const isStranger = ['FORBIDDEN', 'BAD_REPLY'].includes(error.code) && error.status !== 200;
  return isGone(error.cause) || (local !== undefined && isStranger);
}

const explanationOf = (error: unknown): string =>
  error instanceof Failure ? [error.message, ...error.details].join(' ') : reasonOf(error);

export class Attachment {
  /** When the plane was last known to run. */
  private seenAtMs = Date.now();
  private readonly watch = setInterval(() => void this.look(), WATCH_MS).unref();
  private seeking?: Promise<void>;
  private starting?: Promise<void>;
  private started?: Target;

  private constructor(
    private readonly cli: Cli,
    private current: Target,
    /** Where a `catherd local` was started from. */
    private readonly directory?: string,
  ) {}

  static async to(cli: Cli, target: Target): Promise<Attachment> {
    if (target.state !== undefined) return new Attachment(cli, { ...target, state: resolve(target.state) });
    const url = new URL(target.url);
    const launches = isLoopback(url) ? await collect(runningPlanes()) : [];
    const launch = launches.find(({ info }) => new URL(info.apiUrl).port === url.port);
    return new Attachment(cli, { ...target, local: launch?.info, state: launch?.state }, launch?.directory);
  }

  get target(): Target {
    return this.current;
  }

  /** Sends each request once. The page repeats what can be repeated, and meanwhile says what is wrong. */
  readonly request: Transport['request'] = async (...call) => {
    const { url, local } = this.current;
    try {
      const transport = signedTransport({ url, signal: this.cli.host.interrupted, maxAttempts: 1 });
      const reply = await transport.request(...call);
      this.seenAtMs = Date.now();
      return reply;
    } catch (error) {
      if (!hasEnded(this.current, error)) throw error;
      if (local) await (this.seeking ??= this.seek().finally(() => (this.seeking = undefined)));
      // The plane that has ended never saw the request, so the new one may have it.
      if (this.current.url !== url) return this.request(...call);
      throw this.absence();
    }
  };

  /**
   * Starts a plane on the state folder, which ends with the console. Only when asked: whoever stopped the last one
   * may want its jobs to rest, or the folder for a plane of their own.
   */
  readonly start = (): Promise<void> =>
    (this.starting ??= this.startOnFolder().finally(() => (this.starting = undefined)));

  async close(): Promise<void> {
    clearInterval(this.watch);
    await this.starting?.catch(() => undefined);
    await this.started?.leave?.();
  }

  private async startOnFolder(): Promise<void> {
    const { state } = this.current;
    if (state === undefined) throw refusal(409, 'NO_STATE', 'This plane has no state folder to start on.');
    const target = await stateTarget(this.cli, 'new work', state).catch((error: unknown) => {
      throw refusal(409, 'NO_PLANE', explanationOf(error));
    });
    // The console does not keep another command's plane from ending.
    if (target.isOwn) this.started = target;
    else await target.leave?.();
    this.current = target;
  }

  /** A hidden page asks for nothing, and a plane that starts meanwhile must not pass for this one's successor. */
  private async look(): Promise<void> {
    const [{ local, state }, atMs] = [this.current, Date.now()];
    if (!local || state !== undefined) return;
    const reply = await probe(local, AbortSignal.timeout(WATCH_MS));
    if (reply?.ok) this.seenAtMs = Math.max(this.seenAtMs, atMs);
  }

  private async seek(): Promise<void> {
    const { info, state } = (await this.successor()) ?? {};
    if (!info) return;
    this.current = await sharing(this.cli, { url: info.apiUrl, local: info, state }).catch(
      (error: unknown) => {
        throw refusal(503, 'OTHER_SECRETS', explanationOf(error));
      },
    );
  }

  /** The plane on the same folder. Without one, a plane that has started since, and never one that ran beside it. */
  private async successor(): Promise<Launch | undefined> {
    const { state } = this.current;
    if (state !== undefined) {
      const [launch] = await collect(runningPlanes(registryIn(state)));
      return launch && { ...launch, state };
    }
    return (await collect(runningPlanes())).find(
      ({ startedAtMs, directory }) =>
        startedAtMs > this.seenAtMs && (this.cli.options.local || directory === this.directory),
    );
  }

  private absence(): CatherdError {
    const { url, local, state } = this.current;
    if (state !== undefined)
      return refusal(503, 'PLANE_STOPPED', `The local plane has stopped. Its jobs are kept in ${state}.`);
    const where = this.cli.options.local ? '' : ` in ${this.directory}`;
    const advice = local
      ? `The local plane has stopped, and its jobs have ended with it. Start another with \`catherd local\`${where}.`
      : `No plane runs at ${new URL(url).origin} now. If it has a new URL, run \`catherd console\` again with that.`;
    return refusal(503, 'PLANE_GONE', advice);
  }
}
