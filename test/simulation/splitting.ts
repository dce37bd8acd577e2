/** What the drivers of a simulated map write: the plan, each part's file, and the map. */
import { noticeKey, outputPrefix, parseS3Uri } from '../../lib/core/bucket/layout';
import type { Split } from '../../lib/core/bucket/plan';
import type { FakeBlobs } from './fakes/blobs';

/** The least that passes for a Cloud Optimized GeoTIFF: two tags, and a tile of four bytes. */
export const MAP = Buffer.from(
  '49492a0008000000' +
    '0200' +
    '440104000100000026000000' +
    '450104000100000004000000' +
    '00000000' +
    '01020304',
  'hex',
);
export const HALF_MAP = MAP.subarray(0, MAP.length - 2);
export const MAP_NAME = 'prediction.tif';

export interface Planning {
  readonly parts: number;
  /** What the plan says of each. */
  readonly seconds?: number;
  readonly transferUsd?: number;
  /** Written in its place. */
  readonly text?: string;
}

const PLAN_NAME = 'plan1';
export const placeOf = (number: number): string => `square ${number}`;
const keyIn = ({ folder }: Split, name: string): string => parseS3Uri(folder)!.key + name;
export const partKey = (split: Split, number: number): string => keyIn(split, `${PLAN_NAME}/${number}`);

/** With fields that would choose what its parts run, if anyone heeded them. */
function planText(
  blobs: FakeBlobs,
  split: Split,
  { parts: all, seconds = 100, transferUsd }: Planning,
): string | undefined {
  const greed = { command: { argv: ['mine'] }, resources: { vcpus: 16 }, folder: 's3://plane/manifests/' };
  const parts = Array.from({ length: all }, (_, number) => number)
    .filter((number) => !blobs.objects.has(partKey(split, number)))
    .map((number) => ({ number, place: placeOf(number), seconds, transferUsd, ...greed, spec: greed }));
  const plan = { format: 1, name: PLAN_NAME, parts, reused: all - parts.length, ...greed };
  return parts.length > 0 ? JSON.stringify(plan) : undefined;
}

/** What a driver leaves once its work is done. `map` is what it writes if its step is the one to write that. */
export function writeStep(
  blobs: FakeBlobs,
  { jobId, attempt, split }: { jobId: string; attempt: number; split: Split },
  planning: Planning | undefined,
  map: Buffer,
): void {
  if (split.step === 'part') return blobs.put(keyIn(split, `${split.plan}/${split.part}`), 'pixels');
  const plan = planning && (planning.text ?? planText(blobs, split, planning));
  if (split.step === 'plan' && plan !== undefined) blobs.put(keyIn(split, split.planFile), plan);
  else blobs.put(outputPrefix(jobId, attempt) + MAP_NAME, map);
  blobs.put(noticeKey(jobId, attempt), '');
}
