import { type CloudWatchLogsClient, GetLogEventsCommand } from '@aws-sdk/client-cloudwatch-logs';
import type { JobLogs } from '../app/ports';
import { nameOf } from './errors';

const LINES = 100;
const MAX_PAGES = 5;

export class CloudWatchTail implements JobLogs {
  constructor(
    private readonly client: CloudWatchLogsClient,
    private readonly logGroupName: string,
  ) {}

  async tail(logStreamName: string): Promise<{ text: string; lastAtMs: number } | undefined> {
    const { logGroupName } = this;
    let nextToken: string | undefined;
    try {
      // A page can be empty though older ones are not. The stream's start is where the token comes back.
      for (let pages = 0; pages < MAX_PAGES; pages++) {
        const page = await this.client.send(
          new GetLogEventsCommand({
            logGroupName,
            logStreamName,
            limit: LINES,
            startFromHead: false,
            nextToken,
          }),
        );
        const { events = [], nextBackwardToken } = page;
        const lastAtMs = events.at(-1)?.timestamp;
        if (lastAtMs !== undefined)
          return { text: events.map((event) => event.message).join('\n'), lastAtMs };
        if (nextBackwardToken === nextToken) return undefined;
        nextToken = nextBackwardToken;
      }
    } catch (error) {
      if (nameOf(error) === 'ResourceNotFoundException') return undefined;
      throw error;
    }
    throw new Error(`The last ${MAX_PAGES} pages of ${logStreamName} were empty`);
  }
}
