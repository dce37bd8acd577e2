import type { Cli } from './context';
import { reportSubmitted } from './submit';
import { EXIT, type ExitCode, UsageError } from './support/failure';
import { announce } from './support/follow';
import { outFolder } from './support/saving';
import { jobIdOf } from './support/subject';

export async function rerun(
  cli: Cli,
  word: string,
  options: { here?: boolean; out?: string },
): Promise<ExitCode> {
  if (options.out !== undefined && !options.here) throw new UsageError('--out goes with --here.');
  const { client } = await cli.connect();
  const id = await jobIdOf(client, word);
  if (options.here) {
    const { runHere } = await import('./support/here');
    return runHere(cli, await client.getJob(id), outFolder(options, `${id}-here`));
  }
  const job = await (await cli.connect(cli.host.abandoned)).client.rerunJob(id);
  announce(cli, job);
  reportSubmitted(cli, job);
  return EXIT.done;
}
