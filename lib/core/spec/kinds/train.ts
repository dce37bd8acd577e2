/** A `train` job: catherd's trainer fits a model to tables of samples. */
import { z } from 'zod';
import { CATBOOST_MODEL } from '../../bucket/artifact-formats';
import { OUTPUT_FILES } from '../../bucket/layout';
import { isRounded, jsonValue, locations, name, text } from '../fields';
import { checkParams } from '../params';
import { closedObject, refuse } from '../refusal';
import spark from '../spark-params.json';
import { type Kind, relocateAll } from './kind';

const validationSchema = closedObject({
  data: locations.optional().describe('Files to validate on.'),
  fraction: z.number().gt(0).lt(1).optional().describe('The share of each class to hold out.'),
  column: name.optional().describe('The column that marks validation rows.'),
  value: z
    .union([text, z.number(), z.boolean()])
    .refine((value) => !isRounded(value), 'is too large to stay exact as a number: give it as text')
    .optional()
    .describe("The column's value in those rows."),
}).refine(
  (given) => ['data', 'fraction', 'column,value'].includes(Object.keys(given).sort().join()),
  'give exactly one of: data, fraction, or column with value',
);

const schema = closedObject({
  data: locations.describe('Files or folders of parts, stacked by column name.'),
  labels: locations.optional().describe('Files that hold the target column, matched to the data by row.'),
  target: name.default('target').describe('The label column.'),
  features: z.array(name).min(1).optional().describe('Default: the numeric columns that are not ids.'),
  categorical: z.array(name).optional().describe('Columns to use as categorical features.'),
  nodata: z.number().optional().describe('A value to read as missing.'),
  weights: z
    .union([z.literal('balanced'), closedObject({ column: name })], 'must be "balanced" or {column: NAME}')
    .optional(),
  validation: validationSchema.optional(),
  params: z.record(z.string(), jsonValue).default({}).describe("CatBoostClassifier's parameters."),
  engine: z.enum(['single', 'spark']).default('single'),
});

export type Train = z.output<typeof schema>;

const texts = z.array(z.string());

export const train = {
  schema,
  outline: z.looseObject({
    data: texts,
    labels: texts.optional(),
    validation: z.looseObject({ data: texts.optional() }).optional(),
  }),
  inputs: 'data',
  artifactFormats: [CATBOOST_MODEL],

  mapLocations(block, relocate) {
    const { data, labels, validation } = block;
    const next = { ...block, data: relocateAll(data, 'train.data', relocate) };
    if (labels) next.labels = relocateAll(labels, 'train.labels', relocate);
    if (validation?.data)
      next.validation = { data: relocateAll(validation.data, 'train.validation.data', relocate) };
    return next;
  },
  image: ({ engine }) => ({ name: engine === 'spark' ? 'spark' : 'default', field: 'train.engine' }),
  artifact: () => ({ name: OUTPUT_FILES.model, format: CATBOOST_MODEL }),
  check: checkParams,
  checkResources(block, { nodes, gpus }) {
    if (block.engine === 'single' && nodes > 1)
      refuse('resources.nodes', 'training on several nodes needs `train.engine: spark`');
    if (block.engine !== 'spark') return;
    if (block.categorical?.length) refuse('train.categorical', spark.refusedFields['train.categorical']);
    if (gpus > 0) refuse('resources.gpus', spark.refusedFields['resources.gpus']);
  },
} satisfies Kind<Train>;
