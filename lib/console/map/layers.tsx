/** What a job shows on the map: whose raster, whose points, and its parts. */
import type { ComponentChildren } from 'preact';
import { useMemo } from 'preact/hooks';
import type { Job } from '../../client/core/types';
import { ownerOfOutput, parseS3Uri } from '../../core/bucket/layout';
import { parseJobLocation } from '../../core/spec/references';
import { client } from '../api';
import { nameOf, Trouble } from '../elements';
import { currentRoute, linkTo } from '../route';
import { isRefusal, useLive } from '../use-live';
import { hasRaster } from './has-map';
import type { Layers } from './overlay';
import { useParts } from './parts';
import { ONLY_WRONG, pointsOverlay, type Role, ROLES } from './points';
import { type Points, readPoints } from './points-file';

interface Found {
  readonly points?: Points;
  readonly role: Role;
  /** Where the points are another job's, a line that names it. */
  readonly origin?: ComponentChildren;
  /** The job whose map was assessed. */
  readonly mapOf?: string;
  /** What is not shown, and why. */
  readonly lack?: string;
}

/** The job whose artifact lies at this location. Null where that job's record has expired, or is another plane's. */
async function makerOf(location: string, artifact: 'model' | 'prediction'): Promise<Job | null | undefined> {
  const key = parseS3Uri(location)?.key;
  const { job: id = ownerOfOutput(key ?? '')?.jobId, file = key } = parseJobLocation(location) ?? {};
  if (id === undefined) return undefined;
  try {
    const job = await client.getJob(id);
    return file === undefined || job[artifact]?.uri.endsWith(`/${file}`) ? job : undefined;
  } catch (error) {
    if (isRefusal(error) && error.status === 404) return null;
    throw error;
  }
}

const NO_SAMPLES =
  'Either they have no longitude and latitude, or an earlier release of catherd ran the job.';
const NO_POINTS = 'An earlier release of catherd ran this job, and left no points to draw.';

async function samplesOfModel(model: string): Promise<Found> {
  const [role, maker] = [ROLES.trained, await makerOf(model, 'model')];
  if (maker === null)
    return { role, lack: "No samples are shown: the model's job is not on this plane any more." };
  if (!maker?.spec.train)
    return { role, lack: 'No samples are shown: no training on this plane made the model.' };
  const points = await readPoints(maker.id);
  const origin = (
    <>
      From the training <a href={linkTo(maker.id)}>{nameOf(maker)}</a>.
    </>
  );
  return {
    role,
    points,
    origin,
    lack: points ? undefined : `The model's samples are not shown. ${NO_SAMPLES}`,
  };
}

async function referenceOf(id: string, map: string): Promise<Found> {
  const [points, maker] = await Promise.all([readPoints(id), makerOf(map, 'prediction')]);
  const mapOf = maker && hasRaster(maker) ? maker.id : undefined;
  const why = maker === null ? 'its job is not on this plane any more' : 'no job on this plane made it';
  const lack = points ? (mapOf ? undefined : `The map is not shown: ${why}.`) : NO_POINTS;
  return { role: ROLES.reference, points, mapOf, lack };
}

async function find({ id, status, spec: { predict, assess, train, sample } }: Job): Promise<Found | null> {
  if (status !== 'succeeded') return null;
  if (predict) return samplesOfModel(predict.model);
  if (assess?.reference) return referenceOf(id, assess.map);
  if (!(assess ?? train ?? sample)) return null;
  const points = await readPoints(id);
  if (train)
    return { role: ROLES.trained, points, lack: points ? undefined : `No samples are shown. ${NO_SAMPLES}` };
  const blind =
    assess && 'The map is left out on purpose: whoever labels these points must not know its classes.';
  return { role: assess ? ROLES.drawn : ROLES.sampled, points, lack: points ? blind : NO_POINTS };
}

export function useLayers(job: Job): Layers {
  const parts = useParts(job);
  const { value: found, error } = useLive(`${job.id} ${job.status === 'succeeded'}`, () => find(job), {
    isSettled: () => true,
  });
  const wantsOnlyWrong = currentRoute().query.has(ONLY_WRONG);
  const points = useMemo(
    () => found?.points && pointsOverlay(found.points, found.role, { wantsOnlyWrong, origin: found.origin }),
    [found, wantsOnlyWrong],
  );
  const overlays = useMemo(() => [...parts.overlays, ...(points ? [points] : [])], [parts.overlays, points]);
  const lack = found?.lack;
  return {
    // A command may have written a prediction.tif, though it is not its artifact.
    mapOf: hasRaster(job) || (job.spec.command && job.status === 'succeeded') ? job.id : found?.mapOf,
    overlays,
    isLoading: !!parts.isLoading || (found === undefined && !error),
    notice: (parts.notice ?? error ?? lack) && (
      <>
        {parts.notice}
        {error && <Trouble error={error} />}
        {lack && <p class="faint">{lack}</p>}
      </>
    ),
  };
}
