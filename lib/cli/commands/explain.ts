import { existsSync } from 'node:fs';
import type { Job } from '../../client';
import { diagnose } from '../../core/diagnosis/diagnose';
import { explainBatchJobs, type Explanation } from '../../core/diagnosis/foreign-jobs';
import { isFinal } from '../../core/records/job';
import type { Cli } from '../context';
import { readText, sourceOf } from '../input/text';
import { errorLines } from '../output/job-text';
import { UsageError } from '../process/failure';
import { isJobId } from '../../core/records/ids';
import { jobIdOf } from '../jobs/reference';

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

/** A file is explained offline. A mistyped path must not be taken for a job's name, which needs a plane. */
const isFile = (reference: string): boolean =>
  reference === '-' ||
  existsSync(reference) ||
  (!isJobId(reference) && /[\\/]|\.(json|txt)$/i.test(reference));

export async function explain(cli: Cli, reference: string): Promise<void> {
  let explanations: Explanation[];
  if (isFile(reference)) {
    explanations = await explainFile(cli, reference);
    if (explanations.length === 0) cli.note('Nothing to explain: no job there has failed or is stuck.');
  } else {
    const { client } = await cli.connect();
    const job = await client.getJob(await jobIdOf(client, reference));
    explanations = explainJob(job);
    if (explanations.length === 0) cli.note(`Nothing to explain: the status of ${job.id} is ${job.status}.`);
  }
  cli.report(explanations, explanations.flatMap(linesOf));
}
