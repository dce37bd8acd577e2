/** Part of the console's first script, so it imports nothing that draws. */
import type { Job } from '../../client/core/types';

export const hasRaster = ({ prediction }: Job): boolean => prediction?.uri.endsWith('.tif') ?? false;

/** Whether it has a raster, points or parts to show, or is on its way to a raster. */
export function hasMap(job: Job): boolean {
  const { train, sample, predict, assess } = job.spec;
  if (job.partOf) return false;
  if (hasRaster(job) || job.parts || (predict && !predict.data)) return true;
  return job.status === 'succeeded' && !!(train ?? sample ?? assess);
}
