/** Local mode: the real stack and bundles on an emulator, with a Batch that runs jobs as processes. */
import { randomUUID } from 'node:crypto';
import { type Server, createServer } from 'node:http';
import { availableParallelism } from 'node:os';
import { z } from 'zod';
import type { Endpoints } from './aws';
import { Host } from './batch/host';
import { Quota } from './batch/quota';
import { Reporter } from './batch/reporting';
import { batchListener } from './batch/server';
import { type Outputs, deploy, readOutputs } from './deploy';
import { startEmulator } from './emulator';
import { LocalError } from './error';
import { gatewayListener } from './gateway';
import { Images } from './images';
import { type Intercept, intercepted } from './interception';
import { close, listen } from './loopback';
import { type SetupOptions, installPython, pythonRuntime } from './python';
import { type PlaneInfo, advertise } from './registry';
import { sweepUntilAborted } from './sweeps';
import { type Assembly, builtAssembly, catalogOf } from './template';

export { type PlaneInfo, findLocalPlane } from './registry';

const DEFAULT_SWEEP_SECONDS = 2;
const MIN_DEFAULT_SLOTS = 4;

/** `signal` abandons the start. It has no effect on a plane that has started. */
export interface LocalPlaneOptions extends SetupOptions {
  readonly sweepSeconds?: number;
  /** Calls a second that Batch allows for each action. By default there is no limit. */
  readonly batchTps?: number;
  /** Jobs at once. By default the CPU count, but at least 4. */
  readonly slots?: number;
  /** Lets `findLocalPlane` find this plane. */
  readonly advertise?: boolean;
  /** For tests: another stack or trainer than the built one, another way to deploy, and a view of the AWS calls. */
  readonly assembly?: Assembly;
  readonly trainerDirectory?: string;
  readonly deploy?: (endpoints: Endpoints, assembly: Assembly) => Promise<void>;
  readonly intercept?: Intercept;
}

export interface LocalPlane extends PlaneInfo {
  readonly outputs: Outputs;
  /** Resolves if the emulator ends by itself. The plane is then useless, but must still be stopped. */
  readonly failure: Promise<Error>;
  /** Resolves once no process and no file of the plane is left. */
  stop(): Promise<void>;
}

type Defer = (undo: () => unknown) => void;

export async function startLocalPlane(options: LocalPlaneOptions = {}): Promise<LocalPlane> {
  const undos: (() => unknown)[] = [];
  const unwind = async () => {
    for (const undo of undos.toReversed()) await undo();
  };
  let stopping: Promise<void> | undefined;
  const stop = () => (stopping ??= unwind());
  try {
    const plane = await assemble(options, (undo) => undos.push(undo));
    options.signal?.throwIfAborted();
    return { ...plane, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

async function assemble(options: LocalPlaneOptions, defer: Defer): Promise<Omit<LocalPlane, 'stop'>> {
  const { log, intercept, assembly = builtAssembly(), sweepSeconds = DEFAULT_SWEEP_SECONDS } = options;
  await installPython(['image', 'emulator'], options);
  const runtime = await pythonRuntime(options);

  // The functions must be told these addresses before there is anything to serve at them.
  const [batchServer, batchEndpoint] = await openServer(defer);
  const [apiServer, apiUrl] = await openServer(defer);
  const emulator = await startEmulator(batchEndpoint, { ...options, apiUrl });
  defer(() => emulator.stop());
  const { awsEndpoint, failure } = emulator;
  const endpoints = { awsEndpoint, batchEndpoint };
  const endpointsOf = async (role = '') => (await intercept?.(role, endpoints)) ?? endpoints;

  const template = await intercepted(assembly.template, endpointsOf);
  await (options.deploy ?? deploy)(endpoints, { ...assembly, template });
  const outputs = await readOutputs(awsEndpoint);
  apiServer.on('request', gatewayListener(awsEndpoint, outputs.apiId));

  const lifetime = new AbortController();
  const { signal } = lifetime;
  const onError = (error: unknown) => signal.aborted || log?.(`Local plane: ${String(error)}`);
  const reporter = new Reporter(awsEndpoint, outputs.jobLogGroup, onError);
  defer(() => reporter.close());
  await reporter.extendRules();
  const PYTHONPATH = options.trainerDirectory ?? runtime.env.PYTHONPATH;
  const images = new Images({ ...runtime, env: { ...runtime.env, PYTHONPATH } }, { log, signal });
  const catalog = catalogOf(template);
  const host = new Host({
    catalog,
    reporter,
    slots: options.slots ?? Math.max(MIN_DEFAULT_SLOTS, availableParallelism()),
    pull: async (launch) => images.environmentOf(launch, await endpointsOf(launch.container.jobRoleArn)),
  });
  defer(() => host.close());
  defer(() => lifetime.abort());
  const planeId = randomUUID();
  const quota = quotaOf(options.batchTps);
  batchServer.on(
    'request',
    batchListener({ planeId, catalog, quota, model: host.model, onChange: () => host.fill() }),
  );

  void sweepUntilAborted({
    awsEndpoint,
    reaperFunction: outputs.reaperFunction,
    sweepSeconds,
    signal,
    onError,
  });
  const info = { ...endpoints, apiUrl, openeo: await openEoLogin(apiUrl) };
  if (options.advertise) defer(advertise(planeId, info));
  return { ...info, outputs, failure };
}

async function openServer(defer: Defer): Promise<[Server, url: string]> {
  const server = createServer();
  const url = await listen(server);
  defer(() => close(server));
  return [server, url];
}

const quotaOf = (callsPerSecond: number | undefined): Quota | undefined =>
  callsPerSecond === undefined
    ? undefined
    : new Quota({
        now: () => performance.now(),
        callsPerSecond,
        burst: Math.max(1, callsPerSecond),
        shared: false,
      });

async function openEoLogin(apiUrl: string): Promise<PlaneInfo['openeo']> {
  const reply = await fetch(`${apiUrl}/v1/tokens`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ name: 'local' }),
  });
  if (!reply.ok) throw new LocalError(`The local API answered ${reply.status}: ${await reply.text()}`);
  const token = z.object({ user: z.string(), password: z.string() }).parse(await reply.json());
  return { url: `${apiUrl}/openeo`, ...token };
}
