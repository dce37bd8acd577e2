/** A split job's parts on the map, each coloured by its status. */
import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import { z } from 'zod';
import { pathOf } from '../../client/core/transport';
import type { Job } from '../../client/core/types';
import { type PartStatuses, partStatusesSchema } from '../../core/api/parts';
import { jobPageSchema } from '../../core/api/schemas';
import { OUTPUT_FILES } from '../../core/bucket/layout';
import { PARTS } from '../../core/bucket/plan';
import { memberId } from '../../core/records/group';
import { isFinal, type JobStatus } from '../../core/records/job';
import { count, oneLine, plural } from '../../display/format';
import { transport } from '../api';
import { Trouble } from '../elements';
import { link, linkTo } from '../route';
import { useLive } from '../use-live';
import { JobFiles } from './files';
import { hasRaster } from './has-map';
import { sideBySide } from './longitudes';
import type { Layers, LonLat, Mark, Overlay } from './overlay';

/** The statuses of more parts than this are read seldom. */
const MAX_BUSY_PARTS = 1000;
const MAX_FAILURES_SHOWN = 3;

/** In the order of drawing. The colours are Okabe and Ito's, which the colour-blind can tell apart. */
const STATES = {
  waiting: '#a9b1bc',
  canceled: '#5b6676',
  reused: '#8fd6c2',
  succeeded: '#009e73',
  running: '#0072b2',
  failed: '#d55e00',
};
type State = keyof typeof STATES;

const corner = z.tuple([z.number().min(-360).max(360), z.number().min(-180).max(180)]);
const footprints = z.array(z.array(corner).length(4).nullable()).max(PARTS.maxParts);
/** `parts` are in the order of their group's jobs. One without a place on Earth is null. */
const footprintsSchema = z.object({ format: z.literal(1), parts: footprints, reused: footprints });
type Footprints = z.infer<typeof footprintsSchema>;

interface Standing extends PartStatuses {
  /** The first few that have failed. */
  readonly failed: readonly Job[];
}

interface Part {
  readonly state: State;
  readonly corners?: readonly LonLat[] | null;
  /** Of its job, if that has a record. */
  readonly id?: string;
}

async function readFootprints({ id, attempts }: Job): Promise<Footprints | null> {
  const planner = attempts.findLast(({ step }) => step === 'plan');
  const files = await JobFiles.of(id, [OUTPUT_FILES.footprints], planner?.number);
  const found = await files.json(OUTPUT_FILES.footprints, footprintsSchema);
  if (!found) return null;
  const corners = [...found.parts, ...found.reused].flatMap((one) => one ?? []);
  const placed = sideBySide(corners.map(([longitude]) => longitude));
  for (const one of corners) one[0] = placed(one[0]);
  return found;
}

async function readStanding({ id, partsGroupId: group }: Job): Promise<Standing> {
  const told = await transport.request(partStatusesSchema, 'GET', pathOf('jobs', id, 'parts'));
  if (!told.statuses.includes('failed')) return { ...told, failed: [] };
  const query = { group, status: 'failed', limit: MAX_FAILURES_SHOWN };
  return { ...told, failed: (await transport.request(jobPageSchema, 'GET', '/v1/jobs', { query })).jobs };
}

/** Whether a part waits for the plane or for Batch makes no difference to a map. */
const stateOf = (status: JobStatus): State => (status === 'queued' ? 'waiting' : status);

function partsOf(job: Job, { statuses, launched }: Standing, places: Footprints | null): Part[] {
  const own = statuses.map((status, index) => ({
    state: stateOf(status),
    corners: places?.parts[index],
    id: index < launched ? memberId(job.partsGroupId ?? '', index) : undefined,
  }));
  const reused = Array.from({ length: Math.min(job.parts?.reused ?? 0, PARTS.maxParts) }, (_, index) => ({
    state: 'reused' as const,
    corners: places?.reused[index],
  }));
  return [...own, ...reused];
}

function marksOf(parts: readonly Part[], states: readonly State[], failed: readonly Job[]): Mark[] {
  return parts.flatMap(({ state, corners: at, id }) => {
    if (!at) return [];
    const error = failed.find((one) => one.id === id)?.error;
    const facts: Mark['facts'] = [
      ['Part', state === 'reused' ? 'done by an earlier run' : state],
      ...(id ? [['Job', id] as const] : []),
      ...(error ? [['Error', error.code] as const] : []),
    ];
    const area = { kind: states.indexOf(state), at, facts, href: id && linkTo(id) };
    const middle = (axis: 0 | 1): number => at.reduce((sum, one) => sum + one[axis], 0) / at.length;
    return state === 'failed' ? [area, { ...area, shape: 'cross', at: [[middle(0), middle(1)]] }] : [area];
  });
}

function Failures({ job, failed, total }: { job: Job; failed: readonly Job[]; total: number }): JSX.Element {
  return (
    <>
      {failed.map(({ id, place, error }) => (
        <p key={id} class="wrap">
          The part <a href={linkTo(id)}>{oneLine(place ?? id)}</a> failed with {error?.code}.
        </p>
      ))}
      {total > failed.length && (
        <p>
          <a href={link(['groups', job.partsGroupId ?? ''], { status: 'failed' })}>See all that failed</a>
        </p>
      )}
    </>
  );
}

function partsOverlay(job: Job, standing: Standing, places: Footprints | null): Overlay {
  const parts = partsOf(job, standing, places);
  const amountOf = (state: State): number => parts.filter((part) => part.state === state).length;
  const states = (Object.keys(STATES) as State[]).filter((state) => amountOf(state) > 0);
  const unplaced = parts.filter(({ corners }) => !corners).length;
  const note = (
    <>
      <p>
        {count(amountOf('succeeded') + amountOf('reused'))} of{' '}
        <a href={linkTo(job.partsGroupId ?? '')}>{plural(parts.length, 'part')}</a> done.{' '}
        {unplaced > 0 && `Not drawn, since their places on Earth are not known: ${count(unplaced)}.`}
      </p>
      <Failures job={job} failed={standing.failed} total={amountOf('failed')} />
    </>
  );
  return {
    title: 'Parts',
    note,
    kinds: states.map((state) => ({
      label: state,
      colour: STATES[state],
      shape: 'area',
      tally: count(amountOf(state)),
    })),
    marks: marksOf(parts, states, standing.failed),
    // The result matters more than how it was made.
    startsHidden: job.status === 'succeeded',
  };
}

export function useParts(job: Job): Layers {
  const { parts, partsGroupId = '' } = job;
  const places = useLive(partsGroupId, async () => (parts ? readFootprints(job) : null), {
    isSettled: () => true,
  });
  const standing = useLive(partsGroupId, async () => (parts ? readStanding(job) : null), {
    isBusy: (read) => (read?.statuses.length ?? 0) <= MAX_BUSY_PARTS,
    isSettled: (read) => !read || (!!parts?.endedAt && read.statuses.every(isFinal)),
    version: parts?.endedAt,
  });
  const { value } = standing;
  const hasPlaces = places.value !== undefined || !!places.error;
  const overlays = useMemo(
    () => (value?.statuses.length && hasPlaces ? [partsOverlay(job, value, places.value ?? null)] : []),
    // Thousands of areas are drawn anew only where one has changed.
    [job.status, hasPlaces, places.value, value?.statuses.join(), value?.launched, value?.failed.length],
  );
  const error = standing.error ?? places.error;
  // Without a mark or a raster there is no map, and so no legend to hold the counts.
  const unseen = hasRaster(job) ? undefined : overlays.find(({ marks }) => marks.length === 0);
  return {
    overlays,
    isLoading: !!parts && !error && (!value || !hasPlaces),
    notice: error ? <Trouble error={error} /> : unseen?.note,
  };
}
