/** Local mode: the real stack and bundles on an emulator, with a Batch that runs jobs as processes. */
import { randomUUID } from 'node:crypto';
import { availableParallelism } from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { type Admission, byPath, bySignature, openPort, type Port } from './access/port';
import { newSecret } from './access/secret';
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
import { relay } from './loopback';
import { type SetupOptions, installPython, pythonRuntime } from './python';
import { type PlaneInfo, advertise, findLocalPlane } from './registry';
import { type Secrets, storeSecrets, withSecrets } from './secrets';
import { State, withStateBucket } from './state';
import { registryIn, StateFolder } from './state/folder';
import { sweepUntilAborted } from './sweeps';
import { type Assembly, builtAssembly, catalogOf } from './template';
import { join, Users } from './users';

export { type PlaneInfo, findLocalPlane } from './registry';
export { secretsUnknownTo } from './secrets';
export { StateInUse } from './state/folder';

const DEFAULT_SWEEP_SECONDS = 2;
const MIN_DEFAULT_SLOTS = 4;
const LOSS_PATIENCE_MS = 5000;

/** `signal` abandons the start. It has no effect on a plane that has started. */
export interface LocalPlaneOptions extends SetupOptions {
  readonly sweepSeconds?: number;
  /** Calls a second that Batch allows for each action. By default there is no limit. */
  readonly batchTps?: number;
  /** Jobs at once. By default the CPU count, but at least 4. */
  readonly slots?: number;
  /** The folder to keep its jobs, logs and results in, and to take them from. */
  readonly state?: string;
  /** It answers requests, but runs no job and no sweep. */
  readonly isPaused?: boolean;
  /** With `isPaused`: the state folder is read, and whatever happens on the plane is not saved there. */
  readonly isReadOnly?: boolean;
  /** What commands can ask for by name. */
  readonly secrets?: Secrets;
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
  readonly users: Users;
  readonly containers: { count(): number; drain(): Promise<void> };
  /** Resolves if the emulator ends by itself, or the state cannot be kept. The plane is then useless, but must still be stopped. */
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

/** Finds the plane that runs on a state folder, and keeps it from ending until `leave` is called. */
export async function joinPlane(state: string): Promise<{ info: PlaneInfo; leave: () => void } | undefined> {
  const info = await findLocalPlane(registryIn(state));
  const leave = info && (await join(info.batchEndpoint));
  return info && leave && { info, leave };
}

function openState({ state: root, isReadOnly, log }: LocalPlaneOptions, defer: Defer): State | undefined {
  if (root === undefined) return undefined;
  if (root === '') throw new LocalError('The name of the state folder is empty.');
  const folder = new StateFolder(root, isReadOnly);
  defer(() => folder.close());
  if (folder.isNew) log?.(`${root} is a new state folder`);
  return new State(folder, log);
}

/** All that a plane listens on. One secret opens the three of them. */
async function openPorts(defer: Defer) {
  const open = async (...admissions: Admission[]): Promise<Port> => {
    const port = await openPort(...admissions);
    defer(() => port.close());
    return port;
  };
  // An openEO client saves the links that it is given beside its results, so theirs opens nothing else.
  const [secret, openEoSecret] = [newSecret(), newSecret()];
  const api = await open(byPath(secret), byPath(openEoSecret, 'openeo'));
  const aws = await open(byPath(secret), bySignature(secret));
  const batch = await open(byPath(secret));
  return {
    api,
    aws,
    batch,
    apiUrl: `${api.origin}/${secret}`,
    linkUrl: `${api.origin}/${openEoSecret}`,
    endpoints: { awsEndpoint: `${aws.origin}/${secret}`, batchEndpoint: `${batch.origin}/${secret}` },
  };
}
type Ports = Awaited<ReturnType<typeof openPorts>>;

/** Starts the emulator, and deploys the stack on it. */
async function startStack(options: LocalPlaneOptions, ports: Ports, state: State | undefined, defer: Defer) {
  const { intercept, assembly = builtAssembly(), secrets = {} } = options;
  const { endpoints, linkUrl } = ports;
  const emulator = await startEmulator({ ...options, endpoints, linkUrl });
  defer(() => emulator.stop());
  ports.aws.serve((request, response) => relay(request, response, emulator.upstream));
  const endpointsOf = async (role = '') => (await intercept?.(role, endpoints)) ?? endpoints;

  const template = await intercepted(
    withSecrets(state ? withStateBucket(assembly.template) : assembly.template, secrets),
    endpointsOf,
  );
  const deployed = (options.deploy ?? deploy)(endpoints, { ...assembly, template });
  // An emulator that ends says why, where the deployment would only see its connection cut.
  await Promise.race([deployed, emulator.failure.then((error) => Promise.reject(error))]);
  await storeSecrets(endpoints.awsEndpoint, secrets);
  const outputs = await readOutputs(endpoints.awsEndpoint);
  if (state) {
    const writeThrough = await state.restoreStores(emulator, outputs.reaperFunction, (line) =>
      options.log?.(line),
    );
    ports.aws.serve(writeThrough.listener);
    defer(() => writeThrough.close());
    // Before the emulator goes, so that a write that is cut off then is no failure.
    defer(() => state.folder.freeze());
  }
  ports.api.serve(gatewayListener(emulator.upstream, outputs.apiId));
  const failure = Promise.race([emulator.failure, ...(state ? [state.folder.failure] : [])]);
  return { endpointsOf, catalog: catalogOf(template), outputs, failure };
}

async function assemble(options: LocalPlaneOptions, defer: Defer): Promise<Omit<LocalPlane, 'stop'>> {
  const { log, isPaused, sweepSeconds = DEFAULT_SWEEP_SECONDS } = options;
  const state = openState(options, defer);
  if (!isPaused) await state?.checkSecrets(options.secrets ?? {});
  await installPython(['image', 'emulator'], options);
  const runtime = await pythonRuntime(options);
  const ports = await openPorts(defer);
  const { endpointsOf, catalog, outputs, failure } = await startStack(options, ports, state, defer);
  const { apiUrl, endpoints } = ports;
  const { awsEndpoint } = endpoints;

  const lifetime = new AbortController();
  const { signal } = lifetime;
  const onError = (error: unknown) => signal.aborted || log?.(`Local plane: ${String(error)}`);
  const reporter = new Reporter(awsEndpoint, outputs.jobLogGroup, onError);
  defer(() => reporter.close());
  await reporter.extendRules();
  const PYTHONPATH = options.trainerDirectory ?? runtime.env.PYTHONPATH;
  const images = new Images({ ...runtime, env: { ...runtime.env, PYTHONPATH } }, { log, signal });
  const host = new Host({
    catalog,
    reporter,
    history: state?.history,
    slots: isPaused ? 0 : (options.slots ?? Math.max(MIN_DEFAULT_SLOTS, availableParallelism())),
    pull: async (launch) => images.environmentOf(launch, await endpointsOf(launch.container.jobRoleArn)),
  });
  defer(() => host.close());
  defer(() => lifetime.abort());
  const planeId = randomUUID();
  const quota = quotaOf(options.batchTps);
  ports.batch.serve(
    batchListener({ planeId, catalog, quota, model: host.model, onChange: () => host.fill() }),
  );
  const users = new Users(ports.batch);
  defer(() => users.close());

  const lost = state?.restoreBatch(host.model);
  if (isPaused && lost) await untilNoneRuns(apiUrl);
  if (!isPaused) {
    host.fill();
    state?.resume(signal).catch(onError);
    void sweepUntilAborted({
      awsEndpoint,
      reaperFunction: outputs.reaperFunction,
      sweepSeconds,
      signal,
      onError,
    });
  }
  const info = {
    ...endpoints,
    apiUrl,
    openeo: { url: `${ports.linkUrl}/openeo`, ...(await loginOf(apiUrl, state)) },
  };
  const entry = { id: planeId, state: state && path.resolve(state.folder.root), info };
  if (options.advertise) defer(advertise(entry));
  if (state && !isPaused) defer(advertise(entry, registryIn(state.folder.root)));
  const containers = { count: () => host.running, drain: () => host.drain() };
  return { ...info, outputs, users, containers, failure };
}

/** So that no job is shown as running that has lost its machine. */
async function untilNoneRuns(apiUrl: string): Promise<void> {
  const deadlineMs = Date.now() + LOSS_PATIENCE_MS;
  const isEmpty = z.object({ jobs: z.tuple([]) });
  while (Date.now() < deadlineMs) {
    const reply = await fetch(`${apiUrl}/v1/jobs?status=running&limit=1`);
    if (isEmpty.safeParse(await reply.json()).success) return;
    await sleep(100);
  }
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

/** An openEO job belongs to a login, so a plane that remembers keeps the same one. */
async function loginOf(apiUrl: string, state?: State): Promise<{ user: string; password: string }> {
  if (state?.login) return state.login;
  const reply = await fetch(`${apiUrl}/v1/tokens`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ name: 'local' }),
  });
  if (!reply.ok) throw new LocalError(`The local API answered ${reply.status}: ${await reply.text()}`);
  const token = z.object({ user: z.string(), password: z.string() }).parse(await reply.json());
  state?.folder.saveLogin(token);
  return token;
}
