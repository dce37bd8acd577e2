import { type EventBridgeClient, PutEventsCommand } from '@aws-sdk/client-eventbridge';
import type { Config } from '../../lib/core/config';
import type { Job } from '../../lib/core/job';
import { viewJob } from '../../lib/core/view';
import { JOB_EVENT } from '../../lib/core/wiring';
import type { Events } from '../control/ports';

export class EventBridgeEvents implements Events {
  constructor(
    private readonly client: EventBridgeClient,
    private readonly config: Pick<Config, 'prefix' | 'bucket'>,
  ) {}

  async announce(jobs: readonly Job[]): Promise<void> {
    const Entries = jobs.map((job) => {
      const { id, name, groupId, status, model, metrics, error } = viewJob(job, this.config.bucket);
      const detail = { plane: this.config.prefix, id, name, groupId, status, model, metrics, error };
      return { Source: JOB_EVENT.source, DetailType: JOB_EVENT.detailType, Detail: JSON.stringify(detail) };
    });
    const reply = await this.client.send(new PutEventsCommand({ Entries }));
    const refused = reply.Entries?.find((entry) => entry.ErrorCode);
    if (refused)
      throw new Error(`EventBridge refused ${reply.FailedEntryCount} events: ${refused.ErrorCode}`);
  }
}
