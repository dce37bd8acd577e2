/** Which plane a command talks to. */
import { once } from 'node:events';
import { pause } from '../client/core/pause';
import { reasonOf } from '../client/core/retry';
import { outputValues, STACK_NAME } from '../core/deployment/stack-outputs';
import type { LocalPlane, PlaneInfo } from '../local/plane';
import type { Secrets } from '../local/secrets';
import { plural } from '../display/format';
import type { Host } from './process/host';
import { EXIT, Failure, UsageError } from './process/failure';

export interface TargetOptions {
  readonly url?: string;
  readonly local?: boolean;
  readonly stack?: string;
  readonly state?: string;
  readonly secrets?: string;
  /** The command changes nothing, so a state folder that it opens for its records stays as it is. */
  readonly onlyReads?: boolean;
  /** The command stays up, so `--local` finds a plane that it starts without a state folder. */
  readonly serves?: boolean;
}

/** What a command wants of a plane. One that is started only for its records runs no job, since it would cut it off. */
export type Need = 'records' | 'progress' | 'new work';

export interface Target {
  readonly url: string;
  /** The stack that it was found in. */
  readonly stack?: string;
  readonly local?: PlaneInfo;
  /** The folder that a local plane keeps its jobs in. */
  readonly state?: string;
  /** Whether this command started it. */
  readonly isOwn?: boolean;
  /** To be called when the command is done with it. */
  readonly leave?: () => Promise<void> | void;
}

interface Seeker {
  readonly options: TargetOptions;
  readonly host: Host;
  note(text: string): void;
  secrets(): Promise<Secrets>;
}

const RETRY_MS = 200;
const DRAIN_REMARK_MS = 2000;
const TRIES_BEFORE_REMARK = 50;

const noPlane = (headline: string, ...details: string[]): Failure =>
  new Failure(EXIT.unreachable, 'NO_PLANE', headline, details);

async function stackUrl(name: string, abortSignal: AbortSignal): Promise<string> {
  const { CloudFormationClient, DescribeStacksCommand } = await import('@aws-sdk/client-cloudformation');
  const otherwise = 'Name another with --stack, give --url or CATHERD_URL, or use this machine with --local.';
  const { Stacks } = await new CloudFormationClient({ requestHandler: { connectionTimeout: 10_000 } })
    .send(new DescribeStacksCommand({ StackName: name }), { abortSignal })
    .catch((error: unknown) => {
      abortSignal.throwIfAborted();
      throw noPlane(`Cannot find the stack ${name}: ${reasonOf(error)}`, otherwise);
    });
  const urls = outputValues(Stacks?.[0]?.Outputs ?? [], 'ApiUrl');
  const [url, ...others] = urls;
  if (url === undefined) throw noPlane(`The stack ${name} has no catherd plane.`, otherwise);
  if (others.length > 0) throw noPlane(`The stack ${name} has several planes. Pick one with --url:`, ...urls);
  return url;
}

export const stateOf = ({ options, host }: Seeker): string | undefined =>
  options.state ?? (host.env.CATHERD_STATE || undefined);

const howToStop = ({ host }: Seeker): string =>
  host.interrupted.aborted ? 'Another Ctrl-C' : 'Ctrl-C twice';

/** A job that is cut off loses an attempt, which is too much for having shared a folder with a short command. */
async function letJobsEnd(cli: Seeker, { containers, failure }: LocalPlane): Promise<void> {
  const { abandoned } = cli.host;
  const remark = setTimeout(() => {
    const jobs = plural(containers.count(), 'running container');
    cli.note(`Waiting for ${jobs}. ${howToStop(cli)} stops at once, which costs their jobs an attempt.`);
  }, DRAIN_REMARK_MS);
  if (!abandoned.aborted) await Promise.race([containers.drain(), once(abandoned, 'abort'), failure]);
  clearTimeout(remark);
}

async function startTarget(cli: Seeker, need: Need, state?: string): Promise<Target> {
  const { startLocalPlane } = await import('../local/plane');
  const log = (line: string): void => cli.note(line);
  const isPaused = need === 'records';
  const isReadOnly = isPaused && cli.options.onlyReads;
  const secrets = isReadOnly ? {} : await cli.secrets();
  const plane = await startLocalPlane({
    signal: cli.host.interrupted,
    log,
    state,
    isPaused,
    isReadOnly,
    secrets,
    advertise: cli.options.serves && state === undefined,
  });
  // Otherwise its API would go on answering with errors, which the client takes for an outage.
  void plane.failure.then((error) => {
    cli.note(error.message);
    return plane.stop();
  });
  const leave = async (): Promise<void> => {
    const onWait = (): void =>
      log(`Another command is using this plane, which stays up for it. ${howToStop(cli)} stops it.`);
    await plane.users.untilGone(cli.host.abandoned, onWait);
    if (state !== undefined) await letJobsEnd(cli, plane);
    await plane.stop();
  };
  return { url: plane.apiUrl, local: state === undefined ? undefined : plane, state, isOwn: true, leave };
}

/** A plane keeps the secrets that it started with, and a job must not get other values than the user has named. */
export async function sharing(cli: Seeker, target: Target & { local: PlaneInfo }): Promise<Target> {
  if (cli.options.onlyReads) return target;
  try {
    const { secretsUnknownTo } = await import('../local/plane');
    const unknown = await secretsUnknownTo(target.local.awsEndpoint, await cli.secrets());
    if (unknown.length === 0) return target;
    throw new UsageError(
      `The plane that is running lacks these secrets, or has other values: ${unknown.join(', ')}.`,
      ['Start it again with this file of secrets.'],
    );
  } catch (error) {
    await target.leave?.();
    throw error;
  }
}

/** Joins the plane that runs on the folder, or else starts one. While one is starting or stopping there, it waits. */
export async function stateTarget(cli: Seeker, need: Need, state: string): Promise<Target> {
  const { joinPlane, StateInUse } = await import('../local/plane');
  for (let tries = 1; ; tries++) {
    const joined = await joinPlane(state);
    if (joined)
      return sharing(cli, { url: joined.info.apiUrl, local: joined.info, state, leave: joined.leave });
    try {
      return await startTarget(cli, need, state);
    } catch (error) {
      if (!(error instanceof StateInUse)) throw error;
      if (tries === TRIES_BEFORE_REMARK) cli.note(`Waiting: ${error.message}`);
      await pause(RETRY_MS, cli.host.interrupted);
    }
  }
}

async function localTarget(cli: Seeker, need: Need): Promise<Target> {
  const state = stateOf(cli);
  if (state !== undefined) return stateTarget(cli, need, state);
  const running = await (await import('../local/plane')).findLocalPlane();
  if (running) return sharing(cli, { url: running.apiUrl, local: running });
  if (need !== 'new work') throw noPlane('No local plane is running.', 'Start one with: catherd local');
  cli.note('Starting a local plane for this command');
  return startTarget(cli, need);
}

/** A flag comes before a variable, and a URL before a stack. */
export async function findTarget(cli: Seeker, need: Need): Promise<Target> {
  const { options, host } = cli;
  if (options.local) return localTarget(cli, need);
  const url = options.url ?? (options.stack === undefined ? host.env.CATHERD_URL || undefined : undefined);
  if (url !== undefined) return { url };
  const stack = options.stack ?? (host.env.CATHERD_STACK || STACK_NAME);
  return { url: await stackUrl(stack, host.interrupted), stack };
}
