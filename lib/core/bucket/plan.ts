/** What the first container of a job that is too large for it tells the control plane: see decision/parts.ts. */
import { z } from 'zod';
import { clippedText } from './untrusted';

export const PARTS = {
  maxParts: 10_000,
  maxPlaceCharacters: 100,
  maxPlanBytes: 8 * 1024 * 1024,
  /** A job's parts folder is emptied of what is older. */
  keptDays: 14,
  /** A rerun does a part again whose files are older, since they might expire before they are joined. */
  reusedDays: 7,
} as const;

const MAX_PART_SECONDS = 1e7;
const MAX_PART_TRANSFER_USD = 1e4;

/** Tells one plan's files from another's, where a rerun has found its inputs changed. */
export const planNameSchema = z.string().regex(/^[a-z0-9]{1,64}$/);

export const plannedPartSchema = z.object({
  /** The driver's own number for it. A rerun's plan leaves some out. */
  number: z.int().min(0).max(1e9),
  /** Where it lies, for people to read. */
  place: clippedText(PARTS.maxPlaceCharacters).transform((text) => text.replace(/\s+/g, ' ')),
  /** How long it is expected to run, with the job's resources. */
  seconds: z.number().min(0).max(MAX_PART_SECONDS),
  /** What reading its input is expected to cost: a bucket in another region whose reader pays. */
  transferUsd: z.number().min(0).max(MAX_PART_TRANSFER_USD).default(0),
});

/** Nothing in it can choose what a part runs, reads or costs an hour: a part has its job's spec. */
export const planSchema = z.object({
  format: z.literal(1),
  name: planNameSchema,
  /** How many more parts there are, whose files an earlier run has left. */
  reused: z.int().min(0).max(1e9).default(0),
  parts: z
    .array(plannedPartSchema)
    .min(1)
    .max(PARTS.maxParts)
    .refine(
      (parts) => new Set(parts.map(({ number }) => number)).size === parts.length,
      'two have the same number',
    ),
});

/** What a driver is told of its job's parts. `folder` is an S3 prefix that only the job and its parts are told. */
export const splitSchema = z.discriminatedUnion('step', [
  /** It does the whole work, or else writes a plan to `planFile` in the folder and exits. */
  z.object({ step: z.literal('plan'), folder: z.string(), planFile: z.string() }),
  z.object({ step: z.literal('part'), folder: z.string(), plan: z.string(), part: z.int() }),
  z.object({ step: z.literal('join'), folder: z.string(), plan: z.string() }),
]);
export type Split = z.infer<typeof splitSchema>;
