/** The part of a container that local mode needs: a scratch folder, and processes that cannot outlive us. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync } from 'node:fs';
import { constants, tmpdir } from 'node:os';
import path from 'node:path';
import type { Readable } from 'node:stream';

const MARK = 'CATHERD_SANDBOX';

/**
 * Waits for its input to close, which the kernel sees to even if we are killed, and then clears the sandbox.
 * Processes that left the group are found by the mark in their environment, where there is a /proc.
 */
const WARDEN = `
read -r group
read -r _
[ -n "$group" ] && kill -s KILL -- "-$group"
for pass in 1 2 3; do
  strays=$(grep -lsxzF "${MARK}=$1" /proc/[0-9]*/environ | cut -d/ -f3)
  [ -n "$strays" ] || break
  kill -s KILL $strays
done
rm -rf "$1"
`;

export interface Sandbox {
  /** Of the main process, if it started. */
  readonly pid?: number;
  /** Its stdout and stderr. Both must be read. */
  readonly output: readonly Readable[];
  /** The exit code, or 128 + the signal, once all is cleared. Rejects if the command could not start. */
  readonly exit: Promise<number>;
  /** Signals the main process only. When that ends, the rest are killed. */
  kill(signal: NodeJS.Signals): void;
}

/** `environment` is all that the command gets, but for `TMPDIR`: the folder that it starts in. */
export function startSandbox(
  [command = '', ...args]: readonly string[],
  environment: (directory: string) => NodeJS.ProcessEnv,
): Sandbox {
  const directory = mkdtempSync(path.join(tmpdir(), 'catherd-'));
  // Both are detached: a Ctrl-C is for the CLI, which still needs the plane to cancel its jobs.
  const warden = spawn('/bin/sh', ['-c', WARDEN, 'catherd-warden', directory], {
    detached: true,
    env: { PATH: process.env.PATH },
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  warden.stdin.on('error', () => undefined);
  const cleared = once(warden, 'exit').catch(() => undefined);
  const clear = () => {
    warden.stdin.end();
    return cleared;
  };

  try {
    const child = spawn(command, args, {
      cwd: directory,
      detached: true,
      env: { ...environment(directory), TMPDIR: directory, [MARK]: directory },
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    warden.stdin.write(`${child.pid ?? ''}\n`);
    const exit = new Promise<number>((resolve, reject) => {
      child.once('error', reject);
      child.once('exit', (code, signal) => resolve(code ?? 128 + constants.signals[signal ?? 'SIGKILL']));
    });
    return {
      pid: child.pid,
      output: [child.stdout, child.stderr],
      exit: exit.finally(clear),
      kill: (signal) => child.kill(signal),
    };
  } catch (error) {
    void clear();
    throw error;
  }
}

const TAIL_CHARACTERS = 4000;

/** Reads a sandbox's output, and returns a way to see the end of it. */
export function keepTail({ output }: Sandbox): () => string {
  let tail = '';
  for (const stream of output) {
    stream.setEncoding('utf8').on('data', (text: string) => (tail = (tail + text).slice(-TAIL_CHARACTERS)));
  }
  return () => tail.trim();
}
