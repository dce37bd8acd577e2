import type { Job } from '../../client/core/types';
import type { Layers } from './overlay';

export function useLayers(job: Job): Layers {
  return { mapOf: job.status === 'succeeded' ? job.id : undefined, overlays: [] };
}
