/** A plane that remembers: all that it stores is also kept in a folder, from which the next plane goes on. */
import { GetFunctionConfigurationCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { SFNClient } from '@aws-sdk/client-sfn';
import { z } from 'zod';
import { decode } from '../../app/stores/encoding';
import { StepFunctions } from '../../aws/workflows';
import { type Config, CONFIG_VARIABLE, configSchema } from '../../core/deployment/config';
import { TABLE } from '../../core/deployment/table';
import { groupSchema } from '../../core/records/group';
import { isFinal, jobSchema, laneOf } from '../../core/records/job';
import { localClientConfig } from '../aws';
import type { BatchHistory } from '../batch/host';
import type { BatchModel } from '../batch/model';
import { resourcesOf, type Template } from '../template';
import type { StateFolder } from './folder';
import { type Entry, STATE_BUCKET } from './format';
import { restore } from './restore';
import { isDue, type Snapshot, snapshotOf } from './snapshot';

/** Batch's words for a machine that is gone, so that the usual rules try the job again. */
const PLANE_STOPPED = 'The local plane stopped (node shutdown).';

export function withStateBucket(template: Template): Template {
  const Resources = { ...template.Resources };
  const Type = 'AWS::S3::Bucket';
  for (const [id, properties] of resourcesOf(template, Type, z.looseObject({})))
    Resources[id] = { ...Resources[id], Type, Properties: { ...properties, BucketName: STATE_BUCKET } };
  return { ...template, Resources };
}

async function configOf(emulator: string, FunctionName: string): Promise<Config> {
  const lambda = new LambdaClient(localClientConfig(emulator));
  const { Environment } = await lambda.send(new GetFunctionConfigurationCommand({ FunctionName }));
  return configSchema.parse(JSON.parse(Environment?.Variables?.[CONFIG_VARIABLE] ?? ''));
}

export class State {
  private readonly snapshot: Snapshot;
  private readonly lastHeardAtMs: number;
  private workflows?: StepFunctions;
  /** By the version of each object that was restored. */
  readonly firstWrittenAtMs = new Map<string, number | undefined>();

  constructor(readonly folder: StateFolder) {
    this.snapshot = snapshotOf(folder.entries());
    this.lastHeardAtMs = folder.writtenAtMs;
  }

  readonly history: BatchHistory = {
    submitted: (id, request) => this.note({ submission: { id, atMs: Date.now(), request } }),
    changed: ({ jobId: id, status, statusReason, startedAt, stoppedAt, container }) => {
      if (status !== 'RUNNING' && status !== 'SUCCEEDED' && status !== 'FAILED') return;
      const { exitCode, reason, logStreamName } = container ?? {};
      this.note({
        container: { id, status, statusReason, startedAt, stoppedAt, exitCode, reason, logStreamName },
      });
    },
  };

  /** The table and the bucket. `anyFunction` knows their names. */
  async restoreStores(emulator: string, anyFunction: string): Promise<void> {
    const config = await configOf(emulator, anyFunction);
    const sfn = new SFNClient(localClientConfig(emulator));
    this.workflows = new StepFunctions({ retrying: sfn, single: sfn }, config);
    for (const { version, writtenAtMs } of await restore(this.folder, this.snapshot, emulator, config.table))
      this.firstWrittenAtMs.set(version, writtenAtMs);
  }

  /** What waited in Batch waits again, and what ran has lost its machine. Gives how many did. */
  restoreBatch(model: BatchModel): number {
    const { submissions, containers } = this.snapshot;
    const ends = containers.map(({ id, status, ...end }) => {
      const stoppedAt = Math.max(end.startedAt ?? 0, this.lastHeardAtMs);
      const lost = { ...end, status: 'FAILED', statusReason: PLANE_STOPPED, stoppedAt } as const;
      return [id, status === 'RUNNING' ? lost : { ...end, status }] as const;
    });
    const byId = new Map(ends);
    for (const submission of submissions) model.restore(submission, byId);
    return containers.filter(({ status }) => status === 'RUNNING').length;
  }

  /** The executions ended with the emulator. The reaper would start them again too, but only after minutes. */
  async resume(signal: AbortSignal): Promise<void> {
    for (const row of this.snapshot.rows.filter(isDue)) {
      if (signal.aborted) return;
      const [kind] = row[TABLE.key].split('#');
      const job = kind === 'job' && decode(String(row.body), jobSchema);
      const group = kind === 'group' && decode(String(row.body), groupSchema);
      if (group && 'value' in group)
        await this.workflows?.startLauncher(group.value.id, group.value.execution);
      if (job && 'value' in job && !isFinal(job.value.status))
        await this.workflows?.startJob(job.value.id, job.value.execution, laneOf(job.value));
    }
  }

  private note(entry: Entry): void {
    try {
      this.folder.append(entry);
    } catch (error) {
      this.folder.abandon(error);
    }
  }
}
