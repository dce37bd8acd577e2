/** Which plane a command talks to. */
import { reasonOf } from '../client/core/retry';
import { outputValues, STACK_NAME } from '../core/deployment/stack-outputs';
import type { PlaneInfo } from '../local/plane';
import type { Host } from './process/host';
import { EXIT, Failure } from './process/failure';

export interface TargetOptions {
  readonly url?: string;
  readonly local?: boolean;
  readonly stack?: string;
}

export interface Target {
  readonly url: string;
  /** A local plane that was already running. */
  readonly local?: PlaneInfo;
  /** Present for a plane that this command started. */
  readonly stop?: () => Promise<void>;
}

interface Seeker {
  readonly options: TargetOptions;
  readonly host: Host;
  note(text: string): void;
}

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

async function localTarget(cli: Seeker, mayStart: boolean): Promise<Target> {
  const { findLocalPlane, startLocalPlane } = await import('../local/plane');
  const running = await findLocalPlane();
  if (running) return { url: running.apiUrl, local: running };
  if (!mayStart) throw noPlane('No local plane is running.', 'Start one with: catherd local');
  cli.note('Starting a local plane for this run');
  const plane = await startLocalPlane({ signal: cli.host.interrupted, log: (line) => cli.note(line) });
  // Its gateway would go on answering 502, which a wait takes for a passing outage.
  void plane.failure.then((error) => {
    cli.note(error.message);
    return plane.stop();
  });
  return { url: plane.apiUrl, stop: () => plane.stop() };
}

/** A flag comes before a variable, and a URL before a stack. */
export async function findTarget(cli: Seeker, { mayStart = false } = {}): Promise<Target> {
  const { options, host } = cli;
  if (options.local) return localTarget(cli, mayStart);
  const url = options.url ?? (options.stack === undefined ? host.env.CATHERD_URL || undefined : undefined);
  if (url !== undefined) return { url };
  return {
    url: await stackUrl(options.stack ?? (host.env.CATHERD_STACK || STACK_NAME), host.interrupted),
  };
}
