/** A `train` job: catherd's trainer fits a model to tables of samples. */
import { z } from 'zod';
import { OUTPUT_FILES } from '../../bucket/layout';
import { coordinatesSchema, isRounded, jsonValue, locations, name, text } from '../../spec/fields';
import { closedObject, refuse } from '../../spec/refusal';
import { type Kind, relocateAll } from '../kind';
import { MODEL } from '../model';
import { FINDINGS } from './findings';
import { checkParams } from './params';
import { checkSearch, searchSchema } from './search';
import spark from './spark-params.json';
import { tunedParams } from './tuned';

const MAX_FOLDS = 100;

const validationSchema = closedObject({
  data: locations.optional().describe('Files to validate on.'),
  fraction: z.number().gt(0).lt(1).optional().describe('The share of each class to hold out.'),
  column: name.optional().describe('The column that marks validation rows.'),
  value: z
    .union([text, z.number(), z.boolean()])
    .refine((value) => !isRounded(value), 'is too large to stay exact as a number: give it as text')
    .optional()
    .describe("The column's value in those rows."),
  folds: z
    .int()
    .min(2)
    .max(MAX_FOLDS)
    .optional()
    .describe('Cross-validate, and then fit the model on all rows.'),
  group: name.optional().describe('Rows with one value of this column stay on one side.'),
  blockKm: z
    .number()
    .min(0.001)
    .max(20_000)
    .optional()
    .describe('Rows in one square of this size stay on one side.'),
})
  .refine(
    ({ group, blockKm, ...rest }) =>
      ['data', 'fraction', 'folds', 'column,value'].includes(Object.keys(rest).sort().join()),
    'give exactly one of: data, fraction, folds, or column with value',
  )
  .refine(
    ({ group, blockKm, folds, fraction }) =>
      (group ?? blockKm) === undefined || (folds ?? fraction) !== undefined,
    'group and blockKm go with folds or fraction',
  );

const schema = closedObject({
  data: locations.describe('Files or folders of parts, stacked by column name.'),
  join: z
    .boolean()
    .optional()
    .describe('Join the columns of files with the same geometries, instead of stacking them.'),
  labels: locations.optional().describe('Files that hold the target column, matched to the data by row.'),
  target: name.default('target').describe('The column to predict.'),
  task: z.enum(['classification', 'regression']).optional().describe('Default: classification.'),
  features: z
    .array(name)
    .min(1)
    .optional()
    .describe('Names or globs. Default: the numeric columns that are not ids.'),
  exclude: z.array(name).optional().describe('Names or globs of columns that are not features.'),
  coordinates: coordinatesSchema.optional().describe('Where the samples lie, in a table without geometry.'),
  categorical: z.array(name).optional().describe('Columns to use as categorical features.'),
  nodata: z.number().optional().describe('A value to read as missing.'),
  weights: z
    .union([z.literal('balanced'), closedObject({ column: name })], 'must be "balanced" or {column: NAME}')
    .optional(),
  validation: validationSchema.optional(),
  params: z.record(z.string(), jsonValue).default({}).describe("CatBoost's parameters."),
  search: searchSchema.optional().describe('Tune parameters, and deliver the model of the best.'),
  engine: z.enum(['single', 'spark']).default('single'),
});

const companions = [
  'model.onnx',
  OUTPUT_FILES.metrics,
  'report.html',
  'ml_model_metadata.json',
  'validation.parquet',
  'sites.parquet',
  OUTPUT_FILES.points,
  'trials.csv',
  'best-params.yaml',
];

const texts = z.array(z.string());

export const train = {
  schema,
  outline: z.looseObject({
    data: texts,
    labels: texts.optional(),
    validation: z.looseObject({ data: texts.optional() }).optional(),
  }),
  inputs: 'data',
  artifacts: [{ ...MODEL, companions }],
  findings: FINDINGS,
  summary: {
    isRanked: true,
    parameters: ['params', 'search'],
    tuning: { field: 'search', params: tunedParams },
    scoredOn: ['data', 'labels', 'target', 'task', 'validation'],
  },

  mapLocations(block, relocate) {
    const { data, labels, validation } = block;
    const next = { ...block, data: relocateAll(data, 'train.data', relocate) };
    if (labels) next.labels = relocateAll(labels, 'train.labels', relocate);
    if (validation?.data)
      next.validation = { data: relocateAll(validation.data, 'train.validation.data', relocate) };
    return next;
  },
  driver: ({ engine }) => ({
    artifact: MODEL,
    image: engine === 'spark' ? { name: 'spark', field: 'train.engine' } : undefined,
  }),
  params: ({ params }) => params,
  check(block) {
    if (block.task === 'regression' && block.weights === 'balanced')
      refuse('train.weights', 'balanced is for classes. For regression, give {column: NAME}');
    if (block.validation?.group === block.target)
      refuse('train.validation.group', 'is the target, so no model would see what it is scored on');
    checkParams(block);
    if (block.search) checkSearch(block.search, block);
  },
  checkResources(block, { nodes, gpus }) {
    if (block.engine === 'single' && nodes > 1)
      refuse('resources.nodes', 'training on several nodes needs `train.engine: spark`');
    if (block.engine !== 'spark') return;
    const given = {
      'train.categorical': block.categorical?.length,
      'resources.gpus': gpus,
      'train.search': block.search,
      'train.join': block.join,
      'train.task': block.task === 'regression',
      'train.validation.folds': block.validation?.folds,
      'train.validation.blockKm': block.validation?.blockKm,
    } satisfies Record<keyof typeof spark.refusedFields, unknown>;
    for (const [field, reason] of Object.entries(spark.refusedFields))
      if (given[field as keyof typeof given]) refuse(field, reason);
  },
} satisfies Kind<z.output<typeof schema>>;
