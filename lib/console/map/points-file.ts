/** map-points.json, as trainer/catherd/results/map_points.py writes it. Any job can write a file of that name. */
import { z } from 'zod';
import { OUTPUT_FILES } from '../../core/bucket/layout';
import { JobFiles } from './files';

const MAX_POINTS = 30_000;
/** A map's classes, and as many that only its reference has. */
const MAX_CLASSES = 2000;

const amount = z.int().min(0);
const column = <T extends z.ZodType>(cell: T) => z.array(cell).max(MAX_POINTS);
const tally = z.object({ points: amount, scored: amount, wrong: amount });

const fields = z.object({
  format: z.literal(1),
  /** These count all points, and not only those below. */
  counts: tally.extend({ located: amount }),
  classes: z
    .array(tally.extend({ label: z.string(), color: z.string().regex(/^#[0-9a-f]{6}$/) }))
    .max(MAX_CLASSES),
  /** Of measurements: an error above this counts as wrong. */
  largeError: z.number().min(0).nullable(),
  files: z.array(z.object({ name: z.string(), rows: amount })),
  /** So many points, from the first on, were taken by chance. The others are further wrong ones. */
  fair: amount,
  longitude: column(z.number().min(-360).max(360)),
  latitude: column(z.number().min(-90).max(90)),
  /** Counted from 0, through all of `files`. */
  row: column(amount).nullable(),
  /** An index into `classes`, or without those a measurement. */
  label: column(z.number().nullable()).nullable(),
  /** In the same terms. Null for a point that was not scored. */
  predicted: column(z.number().nullable()).nullable(),
});
export type Points = z.infer<typeof fields>;
export type Tally = z.infer<typeof tally>;

function isWhole({ classes, longitude, latitude, row, label, predicted }: Points): boolean {
  const isClass = (index: number | null): boolean => index !== null && index in classes;
  const areClasses = label?.every(isClass) && (predicted ?? []).every((one) => one === null || isClass(one));
  return (
    [latitude, row, label, predicted].every((one) => !one || one.length === longitude.length) &&
    (classes.length === 0 || !!areClasses)
  );
}

export const pointsSchema = fields.refine(isWhole);

/** Nothing, if the job has left none. */
export async function readPoints(jobId: string): Promise<Points | undefined> {
  const files = await JobFiles.of(jobId, [OUTPUT_FILES.points]);
  return files.json(OUTPUT_FILES.points, pointsSchema);
}
