/** Jobs side by side. */
import type { Job } from '../client/core/types';
import { HIDDEN } from '../core/diagnosis/redact';
import { KIND_NAMES, ofAllKinds } from '../core/kinds';
import { kindOf } from '../core/spec/spec';
import { duration, metricFormat, numberFormat } from './format';
import { timesOf } from './job';

export interface ComparedField {
  readonly section: keyof typeof SECTIONS;
  readonly field: string;
  /** One for each job. Null where it has none. */
  readonly values: unknown[];
  readonly differs: boolean;
}

/** With the parameters of its model, where a search chose them. */
export type ComparedJob = Job & { readonly tunedParams?: Record<string, unknown> };

const PARAMETER_DIGITS = 6;

type Fields = [string, unknown][];

const isMapping = (value: unknown): value is object =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

const flatten = (mapping: object = {}, prefix = ''): Fields =>
  Object.entries(mapping).flatMap(([key, value]): Fields =>
    isMapping(value) ? flatten(value, `${prefix}${key}.`) : [[prefix + key, value]],
  );

const PARAMETERS = ofAllKinds((kind) => kind.summary?.parameters);
const SCORED_ON = ofAllKinds((kind) => kind.summary?.scoredOn);

const isUnder = (names: string[], field: string): boolean => names.includes(field.replace(/\..*/s, ''));
const isParameter = ([field]: Fields[number]): boolean => isUnder(PARAMETERS, field);
const workOf = ({ spec }: Job): Fields => KIND_NAMES.flatMap((kind) => flatten(spec[kind]));

function isTuned({ spec }: Job): boolean {
  const { kind, block } = kindOf(spec);
  const field = kind.summary?.tuning?.field;
  return field !== undefined && Object.keys(block as object).includes(field);
}

/** `readMetrics` gives the text of a job's metrics.json, or nothing once that has expired. */
export async function withTunedParams(
  job: Job,
  readMetrics: (id: string) => Promise<string | undefined>,
): Promise<ComparedJob> {
  const text = isTuned(job) && job.status === 'succeeded' ? await readMetrics(job.id) : undefined;
  if (text === undefined) return job;
  try {
    return { ...job, tunedParams: kindOf(job.spec).kind.summary?.tuning?.params(JSON.parse(text)) };
  } catch {
    // Any job can write over that file.
    return job;
  }
}

/** What a search only started from never stands in the row of what a model was fitted with. */
function parametersOf(job: ComparedJob): Fields {
  const given = workOf(job).filter(isParameter);
  const renamed = (fields: Fields, prefix: string): Fields =>
    fields.map(([field, value]) => [field.replace(/^params\./, prefix), value]);
  if (!job.tunedParams) return renamed(given, isTuned(job) ? 'starting ' : '');
  return [...flatten(job.tunedParams), ...given.filter(([field]) => !field.startsWith('params.'))];
}

const SECTIONS = {
  scores: ({ metrics }: Job): Fields => flatten(metrics),
  parameters: parametersOf,
  data: (job: Job): Fields => workOf(job).filter((one) => !isParameter(one)),
  run: (job: Job): Fields => [
    ['status', job.status],
    ['error', job.error?.code],
    ['warnings', job.warnings.map(({ code }) => code).join(', ') || undefined],
    ['took', duration(timesOf(job).ranSeconds)],
  ],
  settings: ({ spec: { resources, limits, tags } }: Job): Fields => flatten({ resources, limits, tags }),
};

/** Of the settings, which are many and mostly defaults, only those that differ. */
export function compareJobs(jobs: readonly ComparedJob[]): ComparedField[] {
  const compared = (Object.keys(SECTIONS) as ComparedField['section'][]).flatMap((section) => {
    const columns = jobs.map((job) => new Map(SECTIONS[section](job)));
    return [...new Set(columns.flatMap((column) => [...column.keys()]))].map((field) => {
      const values = columns.map((column) => column.get(field) ?? null);
      return { section, field, values, differs: new Set(values.map((one) => JSON.stringify(one))).size > 1 };
    });
  });
  return compared.filter(
    ({ section, values, differs }) => differs || (section !== 'settings' && values[0] !== null),
  );
}

/** The plane gives no secret back, so two that look alike may differ. */
export const mayDiffer = ({ values, differs }: ComparedField): boolean =>
  differs || JSON.stringify(values).includes(HIDDEN);

/** Says so where the scores answer different questions, or where a difference could not show. */
export function caveatOf(fields: readonly ComparedField[]): string | undefined {
  const namesOf = (holds: (one: ComparedField) => boolean): string =>
    fields
      .filter(holds)
      .map(({ field }) => field)
      .join(', ');
  const causes = namesOf(
    ({ section, field, differs }) => differs && section === 'data' && isUnder(SCORED_ON, field),
  );
  const hidden = namesOf((one) => !one.differs && mayDiffer(one));
  const caveats = [
    causes &&
      fields.some(({ section }) => section === 'scores') &&
      `These jobs differ in ${causes}, so their scores may not be measured on the same rows.`,
    hidden && `They may differ in ${hidden}: hidden values cannot be compared.`,
  ];
  return caveats.filter(Boolean).join(' ') || undefined;
}

/** An upload's folder is a hash of its contents, of which a few digits tell two apart. */
export function valueText(value: unknown): string {
  if (value === null || value === undefined) return '-';
  if (Array.isArray(value)) return value.map(valueText).join(', ');
  if (typeof value !== 'string') return JSON.stringify(value);
  return value.replace(/^s3:\/\/[^/]+\/uploads\/(\w{6})\w{14,}\/(.+)/, '$2 (upload $1)');
}

export function cellsOf({ section, field, values }: ComparedField): string[] {
  const numbers = values.filter((value) => typeof value === 'number');
  const numberText =
    section === 'scores'
      ? metricFormat(field, numbers)
      : section === 'parameters'
        ? numberFormat(numbers, PARAMETER_DIGITS)
        : String;
  return values.map((value) => (typeof value === 'number' ? numberText(value) : valueText(value)));
}
