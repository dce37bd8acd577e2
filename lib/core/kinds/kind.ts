/** What the rest of catherd needs to know about a kind of job. Each kind has one block in the spec, named after it. */
import type { z } from 'zod';
import type { ReadRange, Validity } from '../bucket/cbm';
import type { Dates } from '../imagery/dates';
import type { Resources } from '../spec/resources';

/** Gives what stands in the place of one input's location. `field` is its path in the spec. */
export type Relocate = (location: string, field: string, source?: ImagerySource) => string | string[];

/** Marks a location in a recipe. One in `stac` names further files, and the others may be patterns. */
export interface ImagerySource {
  readonly role: 'stac' | 'files' | 'layer';
  /** The bands and days that are read, where the spec alone tells. */
  readonly bands?: readonly string[];
  readonly dates?: Dates;
}

/** For a field that holds one location. */
export const relocateOne = (
  location: string,
  field: string,
  relocate: Relocate,
  source?: ImagerySource,
): string => [relocate(location, field, source)].flat()[0] ?? location;

export const relocateAll = (locations: string[], field: string, relocate: Relocate): string[] =>
  locations.flatMap((location, i) => relocate(location, `${field}[${i}]`));

export type Content = 'model' | 'table' | 'raster';

/** The file that ends a job, once it is among the job's outputs and has been verified. */
export interface Artifact<Noun extends string = string> {
  readonly name: string;
  /** What messages call it, and the field of a job that shows it. */
  readonly noun: Noun;
  /** Its format, which reads on from "is not a whole". */
  readonly description: string;
  /** Tells it from a file that is cut short or of another format. */
  readonly verify: (sizeBytes: number, read: ReadRange) => Promise<Validity>;
  /** For a file that fails verification. Without one, the fault is taken to be catherd's. */
  readonly remedy?: string;
  /** What only some jobs write beside it. Left in a folder by an earlier job, these would pass for the new one's. */
  readonly companions?: readonly string[];
}

/** The program that does a job's work. */
export interface Driver {
  /** Null where exit code 0 ends the job. */
  readonly artifact: Artifact | null;
  /** The image's name, and the field that chose it. Without one, it is the default image. */
  readonly image?: { name: string; field: string };
  /** The variables that the user gives it. Their values are never shown. */
  readonly env?: Record<string, string>;
  /** The plane's secrets that it asks for, each with the variable that gets it and the field that names it. */
  readonly secrets?: { name: string; variable: string; field: string }[];
  /** Whether the runner uploads files once it has ended. The job then succeeds only when they have arrived. */
  readonly uploadsLast?: boolean;
  /** Whether it may plan parts instead of doing the whole work: see decision/parts.ts. */
  readonly splits?: boolean;
}

/** How the CLI and the console show a job. */
export interface Summary {
  /** Whether a group of such jobs has a best one. */
  readonly isRanked?: boolean;
  /** The block's fields that a comparison lists as parameters. It lists the others as data. */
  readonly parameters?: readonly string[];
  /** Where a block has `field`, the job chooses its own `params`, and these are in its metrics.json. */
  readonly tuning?: { readonly field: string; params(metrics: unknown): Record<string, unknown> | undefined };
  /** The block's fields that decide which rows its scores are measured on. */
  readonly scoredOn?: readonly string[];
  /** Its metrics that count things. In lists, the first that a job has stands in for a score. */
  readonly counts?: readonly string[];
  /** The stages of its progress that are shown in per cent, and not in iterations. */
  readonly percentStages?: readonly string[];
  /** By a metric, the metric that holds half of its interval. The two are shown as one. */
  readonly margins?: Readonly<Record<string, string>>;
  /** The rows of a table that follows a job's scores, from its saved metrics.json. The heading comes first. */
  readonly table?: (metrics: unknown) => string[][];
  /** What to tell of a job that has left no files. */
  readonly withoutFiles?: string;
}

export interface Kind<Block> {
  readonly schema: z.ZodType<Block>;
  /** The parts of a stored block that the control plane's own code relies on. */
  readonly outline: z.ZodType;
  /**
   * `data` is read by catherd's own driver, from S3 or a URL, and `catherd check` reads it too.
   * `files` are put into the working directory of a driver that the user gives.
   */
  readonly inputs: 'data' | 'files';
  /** Each that its driver can make. */
  readonly artifacts: readonly Artifact[];
  /** The codes of what its driver may notice about the data. A spec's `accept` takes them. */
  readonly findings?: readonly string[];
  /** By an input's field, without its index, what it reads. A `job:` location there must name a job that makes such a thing. */
  readonly takes?: Readonly<Record<string, Content>>;
  /** By an input's field, the artifact that `catherd check` can do without: the check of the job that makes it will do. */
  readonly standIns?: Readonly<Record<string, Artifact>>;
  readonly summary?: Summary;

  mapLocations(block: Block, relocate: Relocate): Block;
  driver(block: Block): Driver;
  withEnv?(block: Block, env: Record<string, string>): Block;
  /** The days that it reads from the sources of another job's recipe. */
  borrowedDates?(block: Block): Dates | undefined;
  /** CatBoost's parameters, which a leaderboard gives beside the scores. */
  params?(block: Block): Record<string, unknown>;
  /** Throws a `Refusal` for what the schema lets pass, but could not run on any plane. */
  check?(block: Block): void;
  /** Throws a `Refusal` for resources that it cannot use. */
  checkResources?(block: Block, resources: Resources): void;
  /** How Batch starts it in an image without the runner. Throws a `Refusal` if that cannot be done. */
  withoutRunner?(block: Block): { argv: string[]; env: Record<string, string> };
  /** The block without the secrets that it holds outside its locations and its `env`. */
  redact?(block: Block): Block;
}
