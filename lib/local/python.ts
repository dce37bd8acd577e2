/** The Python environments of local mode, installed on first use from the locks that the image uses. */
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { LocalError } from './error';
import { exclusively } from './exclusive';
import { PACKAGE_ROOT, SETUP_ROOT } from './paths';
import { keepTail, startSandbox } from './sandbox';

export interface SetupOptions {
  /** Gets one line before each slow step. */
  readonly log?: (line: string) => void;
  readonly signal?: AbortSignal;
}

export interface PythonRuntime {
  readonly python: string;
  /** With these, `python` is that interpreter and can import the trainer. */
  readonly env: { readonly PATH: string; readonly PYTHONPATH: string };
}

export type Lock = 'image' | 'spark' | 'test' | 'lint' | 'bench' | 'emulator';

export const TRAINER_DIRECTORY = path.join(PACKAGE_ROOT, 'trainer');
export const lockFile = (lock: Lock): string => path.join(TRAINER_DIRECTORY, 'locks', `${lock}.txt`);

/** The Python of the default image, with the packages of `extras` besides. */
export async function pythonRuntime(options: SetupOptions = {}, extras: Lock[] = []): Promise<PythonRuntime> {
  const python = await environmentWith('.venv', ['image', ...extras], options);
  const PATH = [path.dirname(python), process.env.PATH].join(path.delimiter);
  return { python, env: { PATH, PYTHONPATH: TRAINER_DIRECTORY } };
}

export const emulatorPython = (options: SetupOptions = {}): Promise<string> =>
  environmentWith('.venv-emulator', ['emulator'], options);

/** Installs Spark, and returns the folder of catboost-spark's jars. */
export async function setUpSpark(options: SetupOptions = {}): Promise<string> {
  const { python, env } = await pythonRuntime(options, ['spark']);
  if (process.env.CATHERD_SPARK_JARS) return process.env.CATHERD_SPARK_JARS;
  const jars = path.join(SETUP_ROOT, '.cache/spark-jars');
  // Only `engine: spark` needs the jars, and it says so itself where they are missing.
  await runStep('Fetching catboost-spark', [python, '-m', 'catherd.spark.setup', jars], options, env).catch(
    (error: unknown) => {
      if (!(error instanceof LocalError)) throw error;
      options.log?.(error.message);
    },
  );
  return jars;
}

async function environmentWith(name: string, locks: Lock[], options: SetupOptions): Promise<string> {
  const directory = path.join(SETUP_ROOT, name);
  const python = path.join(directory, 'bin/python');
  const stampOf = (lock: Lock) => {
    const digest = createHash('sha256')
      .update(readFileSync(lockFile(lock)))
      .digest('hex');
    return { file: path.join(directory, `${lock}.installed`), digest };
  };
  const isMissing = (lock: Lock) => {
    const { file, digest } = stampOf(lock);
    return !existsSync(python) || !existsSync(file) || readFileSync(file, 'utf8') !== digest;
  };

  const install = async () => {
    // pip comes last into a new environment, so without it an earlier try was cut short.
    if (!existsSync(python) || !existsSync(path.join(directory, 'bin/pip'))) {
      const base = findPython();
      rmSync(directory, { recursive: true, force: true });
      await runStep('Creating a Python environment', [base, '-I', '-m', 'venv', directory], options);
    }
    for (const lock of locks.filter(isMissing)) {
      options.log?.(`Installing Python packages (${lock}) into ${directory}; this happens once.`);
      // Python compiles the few modules that are used, when they are first used.
      const flags = [
        '--quiet',
        '--no-input',
        '--disable-pip-version-check',
        '--no-compile',
        '--require-hashes',
      ];
      const command = [python, '-I', '-m', 'pip', 'install', ...flags, '-r', lockFile(lock)];
      await runStep('Installing Python packages', command, options);
      const { file, digest } = stampOf(lock);
      writeFileSync(file, digest);
    }
  };
  if (locks.some(isMissing)) {
    await exclusively(path.join(SETUP_ROOT, '.cache', `${name}.lock`), install, options);
  }
  return python;
}

const CANDIDATES = ['python3', 'python', 'python3.14', 'python3.13', 'python3.12', 'python3.11'];
const PROBE =
  'import sys; assert sys.version_info >= (3, 11); print(sys.executable, end="", flush=True); import ensurepip';

function findPython(): string {
  if (process.platform === 'win32')
    throw new LocalError('Local mode needs Linux or macOS. On Windows, use WSL.');
  let withoutVenv: string | undefined;
  for (const candidate of CANDIDATES) {
    const { status, stdout } = spawnSync(candidate, ['-c', PROBE], { encoding: 'utf8' });
    if (status === 0) return stdout;
    withoutVenv ||= stdout;
  }
  throw new LocalError(
    withoutVenv
      ? `${withoutVenv} cannot create environments. Install its venv module (on Debian and Ubuntu: python3-venv).`
      : 'Python 3.11 or newer is needed, and none is on the PATH.',
  );
}

async function runStep(what: string, command: string[], { signal }: SetupOptions, env = {}): Promise<void> {
  signal?.throwIfAborted();
  const step = startSandbox(command, () => ({ ...process.env, ...env }));
  const tail = keepTail(step);
  const abort = () => step.kill('SIGKILL');
  signal?.addEventListener('abort', abort);
  const exitCode = await step.exit.finally(() => signal?.removeEventListener('abort', abort));
  signal?.throwIfAborted();
  if (exitCode !== 0) throw new LocalError(`${what} failed:\n${tail()}`);
}
