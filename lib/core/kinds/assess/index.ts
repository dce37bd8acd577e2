/** An `assess` job: catherd estimates a map's accuracy and areas from a sample of points, or draws that sample. */
import { z } from 'zod';
import { coordinatesSchema, locations, name } from '../../spec/fields';
import { closedObject, quote, refuse } from '../../spec/refusal';
import { type Kind, relocateAll, relocateOne } from '../kind';
import { MAP } from '../map';
import { AREAS, POINTS } from './artifacts';
import { areaRows } from './areas-table';

const MAX_POINTS = 100_000;

const accuracy = z.number().gt(0).lt(1, 'must be a share below 1, such as 0.8');

const drawSchema = closedObject({
  points: z.int().min(2).max(MAX_POINTS).optional().describe('How many to draw.'),
  standardError: z
    .number()
    .gt(0)
    .lt(0.5, 'must be a share, such as 0.01')
    .optional()
    .describe('Draw as many as the overall accuracy needs for this standard error.'),
  expectedAccuracy: z
    .union([accuracy, z.record(name, accuracy)], 'must be a share such as 0.8, or {CLASS: share}')
    .optional()
    .describe("The user's accuracy that `standardError` reckons with: one, or by class. Default: 0.75."),
  minPerClass: z.int().min(2).max(MAX_POINTS).optional().describe('The fewest in any class. Default: 50.'),
  seed: z.int().min(0).optional().describe('The same seed and map give the same points. Default: 0.'),
})
  .refine(
    ({ points, standardError }) => !points !== !standardError,
    'give exactly one of "points" and "standardError"',
  )
  .refine(
    ({ expectedAccuracy, standardError }) => !expectedAccuracy || !!standardError,
    '"expectedAccuracy" goes with "standardError"',
  );

const schema = closedObject({
  map: name.describe("`job:JOB` for that job's map, or any raster of classes, or a folder of its tiles."),
  reference: locations.optional().describe('Labelled points of a probability sample.'),
  target: name.default('target').describe('The column of labels.'),
  coordinates: coordinatesSchema.optional().describe('Where the points lie, in a table without geometry.'),
  strata: name.optional().describe('The raster that the sample is stratified by. Default: the map.'),
  classes: z
    .union(
      [name, z.record(name, z.union([name, z.number(), z.boolean()]))],
      'must be {PIXEL_VALUE: label}, or the location of a classes.json',
    )
    .optional()
    .describe("The label of each pixel value. Default: a catherd map's own, or else the value."),
  nodata: z
    .number()
    .optional()
    .describe('A pixel value that is no class, besides the one that the map declares.'),
  trainedOn: locations
    .optional()
    .describe("The points or polygons that the map's model was trained on, where catherd cannot know them."),
  draw: drawSchema.optional().describe('Draw a stratified random sample to label.'),
}).refine(({ reference, draw }) => !reference !== !draw, 'give exactly one of "reference" and "draw"');

const texts = z.array(z.string()).optional();

export const assess = {
  schema,
  outline: z.looseObject({
    map: z.string(),
    reference: texts,
    strata: z.string().optional(),
    trainedOn: texts,
  }),
  inputs: 'data',
  artifacts: [AREAS, POINTS],
  findings: [
    'MISSING_POINTS',
    'NOT_A_PROBABILITY_SAMPLE',
    'NOT_POINTS',
    'OTHER_STRATA',
    'TOO_FEW_POINTS',
    'TRAINED_ON',
    'UNKNOWN_LABELS',
    'UNLABELLED_POINTS',
    'UNSAMPLED_AREA',
    'ZERO_WIDTH_INTERVAL',
  ],
  takes: {
    'assess.map': 'raster',
    'assess.strata': 'raster',
    'assess.reference': 'table',
    'assess.trainedOn': 'table',
  },
  standIns: { 'assess.map': MAP },
  summary: {
    scoredOn: ['reference', 'target', 'strata'],
    counts: ['samples', 'points'],
    percentStages: ['counting'],
    margins: { accuracy: 'accuracyMargin' },
    table: areaRows,
  },

  mapLocations(block, relocate) {
    const { reference, strata, classes, trainedOn } = block;
    const next = { ...block, map: relocateOne(block.map, 'assess.map', relocate) };
    if (reference) next.reference = relocateAll(reference, 'assess.reference', relocate);
    if (strata) next.strata = relocateOne(strata, 'assess.strata', relocate);
    if (typeof classes === 'string') next.classes = relocateOne(classes, 'assess.classes', relocate);
    if (trainedOn) next.trainedOn = relocateAll(trainedOn, 'assess.trainedOn', relocate);
    return next;
  },
  driver: ({ draw }) => ({ artifact: draw ? POINTS : AREAS }),
  check({ classes = {} }) {
    const odd =
      typeof classes === 'string' ? undefined : Object.keys(classes).find((key) => isNaN(Number(key)));
    if (odd) refuse('assess.classes', `${quote(odd)} is no pixel value. Write it as {1: forest, 2: water}`);
  },
  checkResources(_block, { nodes, gpus }) {
    if (nodes > 1) refuse('resources.nodes', 'an assessment runs on one node');
    if (gpus > 0) refuse('resources.gpus', 'an assessment runs on CPUs');
  },
} satisfies Kind<z.output<typeof schema>>;
