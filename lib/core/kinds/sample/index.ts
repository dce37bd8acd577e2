/** A `sample` job: catherd reads imagery at labelled points or polygons, and makes a table to train on. */
import { z } from 'zod';
import { OUTPUT_FILES } from '../../bucket/layout';
import { verifyParquet } from '../../bucket/parquet-and-tiff';
import { checkImagery } from '../../imagery/checks';
import { IMAGERY_FINDINGS } from '../../imagery/findings';
import { imageryOutline, imagerySchema, relocateImagery } from '../../imagery/schema';
import { coordinatesSchema, listOf, locations, name, partPixelsSchema } from '../../spec/fields';
import { closedObject, refuse } from '../../spec/refusal';
import { type Artifact, type Kind, relocateAll } from '../kind';

const schema = closedObject({
  at: listOf(locations).describe('Points or polygons: files or folders of parts, stacked by column name.'),
  coordinates: coordinatesSchema.optional().describe('Where the points lie, in a table without geometry.'),
  target: name.optional().describe('The column of labels. Rows without one are left out.'),
  perPolygon: z.int().min(1).default(50).describe('The most pixels to take from one polygon.'),
  imagery: imagerySchema,
  partPixels: partPixelsSchema,
});

export const SAMPLES: Artifact<'samples'> = {
  name: 'samples.parquet',
  noun: 'samples',
  description: 'Parquet file',
  verify: verifyParquet,
};

const companions = [
  OUTPUT_FILES.metrics,
  'report.html',
  'scenes.json',
  'left-out.csv',
  'sites.parquet',
  OUTPUT_FILES.points,
];

export const sample = {
  schema,
  outline: z.looseObject({ at: z.array(z.string()), imagery: imageryOutline }),
  inputs: 'data',
  artifacts: [{ ...SAMPLES, companions }],
  findings: [...IMAGERY_FINDINGS, 'LABELS_LOST', 'NO_CRS'],
  takes: { 'sample.at': 'table' },
  summary: { counts: ['samples', 'labels', 'labelsLeftOut'], percentStages: ['sampling'] },

  mapLocations: (block, relocate) => ({
    ...block,
    at: relocateAll(block.at, 'sample.at', relocate),
    imagery: relocateImagery(block.imagery, 'sample.imagery', relocate),
  }),
  driver: () => ({ artifact: SAMPLES, splits: true }),
  check: ({ imagery }) => checkImagery(imagery, 'sample.imagery'),
  checkResources(_block, { nodes, gpus }) {
    if (nodes > 1) refuse('resources.nodes', 'sampling runs on one node. A large job is split into parts');
    if (gpus > 0) refuse('resources.gpus', 'sampling runs on CPUs');
  },
} satisfies Kind<z.output<typeof schema>>;
