import { createWriteStream } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { CatherdClient, Group, Job, SavedResults } from '../../client';
import { stripEscapes } from '../../core/diagnosis/redact';
import { isGroup } from '../../display/group';
import type { Cli } from '../context';
import { readWork, send, type WorkOptions } from '../input/work';
import { hasStarted, logText, nodesOf } from '../../display/job';
import { awaitDrivers } from '../follow/drivers';
import type { ExitCode } from '../process/failure';
import {
  announce,
  chainOf,
  followChain,
  followGroup,
  isChain,
  jobNarrator,
  leaderboardOf,
  reportChain,
  reportGroup,
  reportJob,
} from '../follow/narration';
import type { RankOptions } from '../results/leaderboard';
import { checkWritable, folderUnder, outFolder, saveResults } from '../results/saving';
import { exitCodeOf } from '../input/reference';

interface RunOptions extends WorkOptions, RankOptions {
  readonly out?: string;
}

/** Calls of `client` end at Ctrl-C. Those of `uninterrupted` go on, to finish what must not be left half done. */
interface Clients {
  readonly client: CatherdClient;
  readonly uninterrupted: CatherdClient;
}

/** Gives what `following` gives, unless Ctrl-C ends it: then it cancels. */
async function orCancel<T>(
  cli: Cli,
  id: string,
  following: Promise<T>,
  cancel: () => Promise<T>,
): Promise<T> {
  const { interrupted, abandoned } = cli.host;
  try {
    return await following.catch((error: unknown) => {
      if (!interrupted.aborted || abandoned.aborted) throw error;
      cli.note(`Interrupted: canceling ${id}`, 'warning');
      return cancel();
    });
  } catch (error) {
    if (!cli.endsWithCommand) cli.note(`${id} may still be running:`, 'warning');
    cli.suggest(`wait ${id}`, `cancel ${id}`);
    throw error;
  }
}

async function* failedPartsOf(client: CatherdClient, { partsGroupId: group }: Job): AsyncGenerator<Job> {
  if (group) yield* client.listJobs({ group, status: 'failed' });
}

/** A plane of the run's own takes its logs with it. */
async function saveLog(client: CatherdClient, job: Job, saved: SavedResults): Promise<void> {
  async function* lines(): AsyncGenerator<string> {
    for await (const line of client.readLogs(job.id)) yield `${stripEscapes(logText(line, nodesOf(job)))}\n`;
    for await (const part of failedPartsOf(client, job))
      for await (const line of client.readLogs(part.id)) yield `${part.id} ${stripEscapes(line.text)}\n`;
  }
  const path = join(saved.folder, 'catherd.log');
  if (saved.files.includes(path)) return;
  await mkdir(saved.folder, { recursive: true });
  await pipeline(lines, createWriteStream(path));
  saved.files.push(path);
}

async function saveJob(cli: Cli, client: CatherdClient, job: Job, out: string): Promise<SavedResults> {
  // What a failed job left may be half a model, which must not replace a whole one from an earlier run.
  const folder = job.status === 'succeeded' ? out : folderUnder(out, `${job.status}-${job.id}`);
  const saved = await saveResults(cli, client, { id: job.id, folder });
  if (cli.ownsPlane) await saveLog(client, job, saved);
  return saved;
}

async function runJob(
  cli: Cli,
  { client, uninterrupted }: Clients,
  id: string,
  options: RunOptions,
): Promise<Job> {
  cli.suggest(`logs -f ${id}`);
  const onUpdate = jobNarrator(cli);
  const cancel = async (): Promise<Job> => {
    const canceled = await uninterrupted.cancelJob(id);
    return canceled.parts?.stopping ? uninterrupted.waitForJob(id, { onUpdate }) : canceled;
  };
  let job = await orCancel(cli, id, client.waitForJob(id, { onUpdate }), cancel);
  if (job.status === 'canceled') {
    reportJob(cli, job);
    return job;
  }
  if (cli.ownsPlane) job = await awaitDrivers(cli, job, onUpdate);
  const saver = cli.ownsPlane || cli.host.interrupted.aborted ? uninterrupted : client;
  const saved = await saveJob(cli, saver, job, outFolder(options, id)).catch((error: unknown) => {
    cli.note(`Job ${id} has ${job.status}, but its results are not all saved.`, 'warning');
    cli.suggest(`results ${id}`);
    throw error;
  });
  reportJob(cli, job, saved);
  return job;
}

/** Each job's results go in a folder of its name, where that is its alone. */
async function saveChain(
  cli: Cli,
  client: CatherdClient,
  group: Group,
  jobs: Job[],
  out: string,
): Promise<void> {
  const folders = jobs.map(({ id, name }) => folderUnder(out, name || id));
  const saved = new Map<string, SavedResults>();
  for (const [i, job] of jobs.entries()) {
    const [folder = '', ...others] = folders.filter((one) => one.toLowerCase() === folders[i]?.toLowerCase());
    if (hasStarted(job) || job.status === 'succeeded')
      saved.set(
        job.id,
        await saveJob(cli, client, job, others.length > 0 ? folderUnder(out, job.id) : folder),
      );
  }
  reportChain(cli, group, jobs, saved);
}

/** Saves the winner's results. A plane that is about to end also hands over those of all other jobs. */
async function runGroup(
  cli: Cli,
  { client, uninterrupted }: Clients,
  id: string,
  options: RunOptions,
  follow: typeof followGroup,
): Promise<Group> {
  const group = await orCancel(cli, id, follow(cli, client, id), () => uninterrupted.cancelGroup(id));
  // After Ctrl-C the user wants out, and the results can be fetched later, unless the plane ends too.
  const isLeaving = cli.host.interrupted.aborted && !cli.endsWithCommand;
  const chain = isLeaving ? undefined : await chainOf(uninterrupted, group);
  if (chain) {
    await saveChain(cli, uninterrupted, group, chain, outFolder(options, id));
    return group;
  }
  const leaderboard = isLeaving ? undefined : await leaderboardOf(uninterrupted, group, options);
  const out = outFolder(options, id);
  const [best] = leaderboard?.leaders ?? [];
  const saved = best && (await saveJob(cli, uninterrupted, best, out));
  if (cli.endsWithCommand && group.status !== 'rejected') {
    for await (const job of uninterrupted.listJobs({ group: id })) {
      if (job.status === 'canceled' && !hasStarted(job)) continue;
      const folder = folderUnder(out, job.id);
      await saveLog(uninterrupted, job, await saveResults(cli, uninterrupted, { id: job.id, folder }));
    }
    cli.note(`Each job's outputs and log are in ${out}`);
  }
  reportGroup(cli, { group, leaderboard, saved });
  return group;
}

export async function run(cli: Cli, path: string, options: RunOptions): Promise<ExitCode> {
  const work = await readWork(cli, path, options);
  await checkWritable(options.out ?? 'catherd-out');
  const { client } = await cli.connectOrStart();
  const request = await work.upload(client);

  // From here on Ctrl-C means to cancel, and that takes the id: so the submission is seen through.
  cli.host.interrupted.throwIfAborted();
  const { client: uninterrupted } = await cli.connect(cli.host.abandoned);
  const subject = await send(uninterrupted, request);
  announce(cli, subject);
  const clients = { client, uninterrupted };
  if (!isGroup(subject)) return exitCodeOf(await runJob(cli, clients, subject.id, options));
  const follow = isChain(work.specs) ? followChain : followGroup;
  return exitCodeOf(await runGroup(cli, clients, subject.id, options, follow));
}
