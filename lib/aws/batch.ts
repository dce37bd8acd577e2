import {
  type BatchClient,
  DescribeJobsCommand,
  ListJobsCommand,
  type ListJobsRequest,
  SubmitJobCommand,
  TerminateJobsCommand,
} from '@aws-sdk/client-batch';
import { type BatchJob, batchJobSchema, type SubmitRequest } from '../core/batch/batch';
import { type BatchApi, type BatchFilter, Rejected } from '../app/ports';
import { nameOf, rethrowThrottled } from './errors';

/** Other 4xx errors, such as an expired signature, pass by themselves. */
const REJECTIONS = ['ClientException', 'AccessDeniedException'];

function translate(error: unknown): never {
  if (error instanceof Error && REJECTIONS.includes(nameOf(error)))
    throw new Rejected(error.message, { cause: error });
  return rethrowThrottled(error);
}

function criteriaOf(filter: BatchFilter): Pick<ListJobsRequest, 'filters' | 'jobStatus'> {
  if ('status' in filter) return { jobStatus: filter.status };
  if ('name' in filter) return { filters: [{ name: 'JOB_NAME', values: [filter.name] }] };
  return { filters: [{ name: 'AFTER_CREATED_AT', values: [String(filter.createdAfterMs)] }] };
}

export class AwsBatch implements BatchApi {
  constructor(private readonly client: BatchClient) {}

  async submit(request: SubmitRequest): Promise<string> {
    const { jobId } = await this.client.send(new SubmitJobCommand(request)).catch(translate);
    if (!jobId) throw new Error('SubmitJob returned no id');
    return jobId;
  }

  async describe(ids: readonly string[]): Promise<BatchJob[]> {
    const { jobs = [] } = await this.client
      .send(new DescribeJobsCommand({ jobs: [...ids] }))
      .catch(translate);
    return jobs.map((job) => batchJobSchema.parse(job));
  }

  async list(
    jobQueue: string,
    filter: BatchFilter,
    nextToken?: string,
  ): Promise<{ jobs: BatchJob[]; cursor?: string }> {
    const page = await this.client
      .send(new ListJobsCommand({ jobQueue, nextToken, ...criteriaOf(filter) }))
      .catch(translate);
    return {
      jobs: (page.jobSummaryList ?? []).map((job) => batchJobSchema.parse(job)),
      cursor: page.nextToken,
    };
  }

  async terminate(ids: readonly string[], reason: string): Promise<{ id: string; throttled: boolean }[]> {
    const { errors = [] } = await this.client
      .send(new TerminateJobsCommand({ jobs: [...ids], reason }))
      .catch(translate);
    return errors.map(({ job = '', code }) => ({ id: job, throttled: code === 'ThrottlingException' }));
  }
}
