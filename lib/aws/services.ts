import type { Services } from '../http/ports';
import { logsClient, s3 } from './clients';
import { s3Files } from './files';
import { cloudWatchStreams } from './log-streams';
import { awsPorts } from './ports';

/** What both HTTP functions work with. */
export function awsServices(): Services {
  const ports = awsPorts();
  const { bucket, jobLogGroup } = ports.config;
  return { ports, files: s3Files(s3(), bucket), streams: cloudWatchStreams(logsClient(), jobLogGroup) };
}
