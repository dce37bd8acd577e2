import { type CloudWatchLogsClient, GetLogEventsCommand } from '@aws-sdk/client-cloudwatch-logs';
import { Rejected } from '../app/ports';
import type { LogStreams } from '../http/ports';
import { nameOf, rethrowThrottled } from './errors';

const PAGE_EVENTS = 5000;

export const cloudWatchStreams = (client: CloudWatchLogsClient, logGroupName: string): LogStreams => ({
  async read(logStreamName, nextToken, startTime) {
    try {
      const page = await client.send(
        new GetLogEventsCommand({
          logGroupName,
          logStreamName,
          nextToken,
          startTime,
          startFromHead: true,
          limit: PAGE_EVENTS,
        }),
      );
      const events = (page.events ?? []).map(({ timestamp = 0, message = '' }) => ({
        atMs: timestamp,
        message,
      }));
      return { events, token: page.nextForwardToken };
    } catch (cause) {
      const name = nameOf(cause);
      if (name === 'ResourceNotFoundException') return undefined;
      if (name === 'InvalidParameterException' && nextToken) throw new Rejected('Bad log token', { cause });
      return rethrowThrottled(cause);
    }
  },
});
