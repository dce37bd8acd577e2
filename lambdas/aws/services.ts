import type { Services } from '../http/ports';
import { logsClient, s3 } from './clients';
import { s3Files } from './files';
import { cloudWatchStreams } from './log-streams';
import { awsPlane } from './plane';

/** What both HTTP functions work with. */
export function awsServices(): Services {
  const plane = awsPlane();
  const { bucket, jobLogGroup } = plane.config;
  return { plane, files: s3Files(s3(), bucket), streams: cloudWatchStreams(logsClient(), jobLogGroup) };
}
