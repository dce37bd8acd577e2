import { existsSync, statSync } from 'node:fs';
import pMap from 'p-map';
import type { CatherdClient, Group, Job } from '../../client';
import { diagnose } from '../../core/diagnosis/diagnose';
import { explainBatchJobs, type Explanation } from '../../core/diagnosis/foreign-jobs';
import { isFinal } from '../../core/records/job';
import { JOBS_PER_SUMMARY } from '../../core/records/tally';
import type { Cli } from '../context';
import { readText, sourceOf } from '../input/text';
import { indent, oneLine, plural } from '../../display/format';
import { errorLines } from '../../display/job';
import { UsageError } from '../process/failure';
import { isGroupId, isJobId } from '../../core/records/ids';
import { idOf } from '../input/reference';

const MAX_INPUT_LENGTH = 64 * 1024 * 1024;

async function explainFile(cli: Cli, path: string): Promise<Explanation[]> {
  const source = sourceOf(path, cli.host);
  const text = await readText(source, MAX_INPUT_LENGTH);
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch {
    throw new UsageError(`${source.name} is ${text.trim() ? 'not JSON' : 'empty'}.`, [
      'Give it the output of: aws batch describe-jobs --output json --jobs ID',
    ]);
  }
  return explainBatchJobs(json);
}

/** Here `retry` is what happened: whether catherd is trying again. */
function explainJob(job: Job): Explanation[] {
  const jobId = job.id;
  if (isFinal(job.status)) return job.error ? [{ jobId, ...job.error, retry: false }] : [];
  if (job.status === 'waiting' && job.waitingReason) {
    const { code, message, remedy } = diagnose({ status: 'RUNNABLE', statusReason: job.waitingReason });
    return [{ jobId, code, message, remedy, retry: false }];
  }
  const error = job.attempts.findLast((attempt) => attempt.error)?.error;
  return error ? [{ jobId, ...error, retry: true }] : [];
}

function linesOf(explanation: Explanation, index: number): string[] {
  const [code, ...details] = errorLines(explanation);
  const retry = explanation.retry ? ' (another attempt may succeed)' : '';
  return [...(index > 0 ? [''] : []), `${explanation.jobId}: ${code}${retry}`, ...details];
}

const explainedIn = ({ failures = [] }: Group): number => failures.reduce((sum, { count }) => sum + count, 0);

/** Each request counts only so many jobs, and in a large group that still runs, the failed may not be among them. */
async function withAllFailures(client: CatherdClient, id: string): Promise<Group> {
  let group = await client.getGroup(id);
  const isPartial = (): boolean => !!group.uncounted && explainedIn(group) < group.counts.failed;
  for (let passed = 0; isPartial() && passed < group.total; passed += JOBS_PER_SUMMARY)
    group = await client.getGroup(id);
  return group;
}

/** Each cause once, with one of its jobs as an example. */
async function explainGroup(cli: Cli, client: CatherdClient, id: string): Promise<void> {
  const group = await withAllFailures(client, id);
  const { failures = [], error } = group;
  if (group.status === 'rejected' && error) {
    const rejection = { jobId: id, ...error, retry: false };
    return cli.report([rejection], linesOf(rejection, 0));
  }
  const explainCause = async ({ exampleJobId: jobId, ...failure }: (typeof failures)[number]) => {
    // The jobs that were never launched have no record, and the group's own error is theirs.
    const example = failure.cause === error?.message ? error : (await client.getJob(jobId)).error;
    return { jobId, message: '', remedy: '', ...example, ...failure, retry: false };
  };
  const causes = await pMap(failures, explainCause, { concurrency: 4 });
  const lines = causes.flatMap((one, index) => [
    ...(index > 0 ? [''] : []),
    `${plural(one.count, 'job')}: ${oneLine(one.code)}: ${oneLine(one.cause)}`,
    indent(`For example ${one.jobId}:`),
    ...errorLines(one).slice(1),
  ]);
  cli.report(causes, lines);
  const left = group.counts.failed - explainedIn(group);
  if (left > 0)
    cli.note(`This leaves out ${plural(left, 'failed job')}, not counted yet. Ask again.`, 'warning');
  else if (causes.length === 0) cli.note(`Nothing to explain: no job of ${id} has failed.`);
  else
    cli.suggest(
      `rerun ${id} --failed`,
      ...(causes.length > 1 ? [`rerun ${id} --failed --like ${causes[0]?.jobId}`] : []),
    );
}

/** A file is explained offline. A mistyped path must not be taken for a job's name, which needs a plane. */
const isFile = (reference: string): boolean =>
  reference === '-' ||
  // A group is named after its JSON Lines file.
  (existsSync(reference) && !statSync(reference).isDirectory() && !/\.(jsonl|ndjson)$/i.test(reference)) ||
  (!isJobId(reference) && /[\\/]|\.(json|txt)$/i.test(reference));

export async function explain(cli: Cli, reference: string): Promise<void> {
  let explanations: Explanation[];
  if (isFile(reference)) {
    explanations = await explainFile(cli, reference);
    if (explanations.length === 0) cli.note('Nothing to explain: no job there has failed or is stuck.');
  } else {
    const { client } = await cli.connect();
    const id = await idOf(client, reference);
    if (isGroupId(id)) return explainGroup(cli, client, id);
    const job = await client.getJob(id);
    explanations = explainJob(job);
    if (explanations.length === 0) cli.note(`Nothing to explain: the status of ${job.id} is ${job.status}.`);
  }
  cli.report(explanations, explanations.flatMap(linesOf));
}
