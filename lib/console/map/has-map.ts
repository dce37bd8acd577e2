/** Part of the console's first script, so it imports nothing that draws. */
import type { Job } from '../../client/core/types';
import { OUTPUT_FILES } from '../../core/bucket/layout';
import { useLive } from '../use-live';
import { findFiles } from '../views/job-files';

export const hasRaster = ({ prediction }: Pick<Job, 'prediction'>): boolean =>
  prediction?.uri.endsWith('.tif') ?? false;

/** Whether it may have a raster, points or parts to show, or is on its way to a raster. */
export function hasMap(job: Job): boolean {
  const { train, sample, predict, assess } = job.spec;
  if (job.partOf) return false;
  if (hasRaster(job) || job.parts || (predict && !predict.data)) return true;
  return job.status === 'succeeded' && !!(train ?? sample ?? assess);
}

/** The same, but that a training whose rows have no locations has none. Only its files tell. */
export function useHasMap(job: Job): boolean {
  const isInDoubt = !!job.spec.train && hasMap(job);
  const lacksPoints = async (): Promise<boolean> =>
    isInDoubt && (await findFiles(job.id, [OUTPUT_FILES.points])).files.length === 0;
  const { value } = useLive(`${job.id} ${isInDoubt}`, lacksPoints, { isSettled: () => true });
  return hasMap(job) && !value;
}
