import type { JobView } from '../../lib/core/api';
import { heartbeatSchema, MAX_DOCUMENT_BYTES } from '../../lib/core/documents';
import { currentAttempt, type Job } from '../../lib/core/job';
import { heartbeatKey } from '../../lib/core/layout';
import { viewProgress } from '../../lib/core/view';
import type { Plane } from '../control/ports';
import { readDocument } from '../control/unreadable';
import { describeError } from './errors';

/** A running job's last heartbeat. It is a courtesy, and never worth failing the request for its status. */
export async function liveProgress(plane: Plane, job: Job): Promise<JobView['progress']> {
  if (job.status !== 'running' || !job.runner) return undefined;
  try {
    const key = heartbeatKey(job.id, currentAttempt(job).number);
    const beat = await readDocument(plane, key, heartbeatSchema, MAX_DOCUMENT_BYTES);
    return beat && viewProgress(beat.value, beat.writtenAtMs);
  } catch (error) {
    plane.telemetry.warn('Could not read a heartbeat', { jobId: job.id, error: describeError(error) });
    return undefined;
  }
}
