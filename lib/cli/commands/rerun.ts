import type { Cli } from '../context';
import { reportSubmitted } from './submit';
import { EXIT, type ExitCode, UsageError } from '../process/failure';
import { announce } from '../jobs/follow';
import { outFolder } from '../jobs/saving';
import { jobIdOf } from '../jobs/reference';

export async function rerun(
  cli: Cli,
  reference: string,
  options: { here?: boolean; out?: string },
): Promise<ExitCode> {
  if (options.out !== undefined && !options.here) throw new UsageError('--out goes with --here.');
  const { client } = await cli.connect();
  const id = await jobIdOf(client, reference);
  if (options.here) {
    const { runHere } = await import('../jobs/here');
    return runHere(cli, await client.getJob(id), outFolder(options, `${id}-here`));
  }
  const job = await (await cli.connect(cli.host.abandoned)).client.rerunJob(id);
  announce(cli, job);
  reportSubmitted(cli, job);
  return EXIT.done;
}
