/** Runs the CLI in this process, against a stub. */
import { Readable } from 'node:stream';
import { apiApp } from '../../lambdas/api/app';
import { main } from '../../lib/cli/program';
import { reply, stubPlane } from '../client/stub';

export function startCatherd(
  plane: { url: string },
  args: string[],
  { isTTY = false, stdin = '', env = {} } = {},
) {
  const output = { stdout: '', stderr: '' };
  const [interruption, abandonment] = [new AbortController(), new AbortController()];
  const host = {
    stdin: Readable.from([Buffer.from(stdin)]),
    stdout: { isTTY, write: (text) => (output.stdout += text) },
    stderr: { isTTY, write: (text) => (output.stderr += text) },
    env: { CATHERD_URL: plane.url, ...env },
    interrupted: interruption.signal,
    abandoned: abandonment.signal,
  };
  const result = main(args, host).then((code) => ({
    code,
    ...output,
    json: () => JSON.parse(output.stdout),
  }));
  const pressCtrlC = () => (interruption.signal.aborted ? abandonment : interruption).abort();
  return { result, pressCtrlC };
}

export const catherd = (plane, args: string[], options?) => startCatherd(plane, args, options).result;

/** A plane whose answers are those of the real routes. */
export function servedPlane(services) {
  const app = apiApp(services);
  return stubPlane({
    '*': async ({ method, target, bytes, headers }) => {
      const answer = await app.request(target.href, {
        method,
        headers,
        body: bytes.length > 0 ? bytes : undefined,
      });
      return reply(answer.status, await answer.text());
    },
  });
}
