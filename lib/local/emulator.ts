/** Runs MiniStack, which stands in for every AWS service but Batch. */
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Endpoints, localAwsEnvironment } from './aws';
import { LocalError } from './error';
import { LOOPBACK, freeUrl } from './loopback';
import { type SetupOptions, pythonRuntime } from './python';
import { keepTail, startSandbox } from './sandbox';

const START_TIMEOUT_MS = 120_000;
const POLL_MS = 25;
const PORT_TRIES = 3;

export interface EmulatorOptions extends SetupOptions {
  /** Where clients reach the API, for the links in its replies. */
  readonly apiUrl?: string;
}

export interface Emulator {
  readonly awsEndpoint: string;
  /** Resolves if it ends without having been stopped. */
  readonly failure: Promise<LocalError>;
  stop(): Promise<void>;
}

export async function startEmulator(batchEndpoint: string, options: EmulatorOptions = {}): Promise<Emulator> {
  const { python } = await pythonRuntime(options, 'emulator');
  for (let tries = 1; ; tries++) {
    const emulator = launch(python, { awsEndpoint: await freeUrl(), batchEndpoint }, options.apiUrl);
    try {
      await untilHealthy(emulator, options.signal);
      return emulator;
    } catch (error) {
      await emulator.stop();
      if (tries === PORT_TRIES || !String(error).includes('already in use')) throw error;
    }
  }
}

function launch(python: string, endpoints: Endpoints, apiUrl?: string): Emulator {
  const { awsEndpoint } = endpoints;
  // The functions inherit all of this, so it is built from nothing: real credentials must not reach them.
  const sandbox = startSandbox([python, '-m', 'ministack'], (directory) => ({
    ...localAwsEnvironment(endpoints),
    PATH: [path.dirname(process.execPath), '/usr/bin', '/bin'].join(path.delimiter),
    CATHERD_API_URL: apiUrl,
    HOME: directory,
    PYTHONUTF8: '1',
    NODE_NO_WARNINGS: '1',
    LOG_LEVEL: 'WARNING',
    BIND_HOST: LOOPBACK,
    // The API's domain name ends in this, and no valid name ends in a number.
    MINISTACK_HOST: 'localhost',
    GATEWAY_PORT: new URL(awsEndpoint).port,
    // These would open more ports, on every interface.
    IOT_MTLS_ENABLED: '0',
    SFTP_ENABLED: '0',
    // With a reachable Docker, MiniStack removes its old containers.
    DOCKER_HOST: `unix://${directory}/no-docker.sock`,
    LAMBDA_EXECUTOR: 'local',
    LAMBDA_ACCOUNT_CONCURRENCY: '40',
    STATE_DIR: path.join(directory, 'state'),
    S3_DATA_DIR: path.join(directory, 's3'),
  }));
  const tail = keepTail(sandbox);
  const ending = sandbox.exit.then((code) => `exit code ${code}`, String);
  let isStopped = false;
  return {
    awsEndpoint,
    failure: new Promise((resolve) => {
      void ending.then(
        (how) => isStopped || resolve(new LocalError(`The emulator ended (${how}).\n${tail()}`.trim())),
      );
    }),
    async stop() {
      isStopped = true;
      // Its state is disposable, so there is nothing to shut down in order.
      sandbox.kill('SIGKILL');
      await ending;
    },
  };
}

async function untilHealthy({ awsEndpoint, failure }: Emulator, signal?: AbortSignal): Promise<void> {
  const timeout = AbortSignal.timeout(START_TIMEOUT_MS);
  while (!timeout.aborted) {
    const reply = await fetch(`${awsEndpoint}/_ministack/health`, { signal: timeout }).catch(() => undefined);
    await reply?.body?.cancel();
    if (reply?.ok) return;
    const error = await Promise.race([failure, sleep(POLL_MS, undefined, { signal })]);
    if (error) throw error;
  }
  throw new LocalError(`The emulator did not answer within ${START_TIMEOUT_MS / 1000} s.`);
}
