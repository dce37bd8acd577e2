/** A `predict` job: catherd applies a model to the rows of tables, or to the pixels of rasters. */
import { z } from 'zod';
import { verifyParquet } from '../../bucket/parquet-and-tiff';
import { checkImagery } from '../../imagery/checks';
import { IMAGERY_FINDINGS } from '../../imagery/findings';
import { checkBox, regionSchema } from '../../imagery/region';
import { imageryOutline, imagerySchema, relocateImagery } from '../../imagery/schema';
import { locations, name, numberByName, partPixelsSchema, scaleByName } from '../../spec/fields';
import { closedObject, refuse } from '../../spec/refusal';
import { type Artifact, type Kind, relocateAll, relocateOne } from '../kind';
import { MAP } from '../map';
import { MODEL } from '../model';
import { colorsSchema } from './colors';

const BY_FEATURE = 'One number, or numbers by feature names and globs. Default: what the raster declares.';

const schema = closedObject({
  model: name.describe("`job:JOB` for that job's model, or the location of any .cbm file."),
  data: locations.optional().describe('Tables, whose columns are matched to the features by name.'),
  rasters: locations
    .optional()
    .describe('GeoTIFF or JPEG 2000 files, or folders of them: the bands and tiles of one grid.'),
  bands: z
    .record(name, z.union([z.int().min(1), name], "must be a band's name, or its number from 1"))
    .optional()
    .describe("By feature, its band: a name, or a number that counts through all the rasters' bands."),
  scale: scaleByName(`Each value is multiplied by this. ${BY_FEATURE}`),
  offset: numberByName(`Added after scaling. ${BY_FEATURE}`),
  nodata: numberByName(`Read as missing, before scaling. ${BY_FEATURE}`),
  region: regionSchema
    .optional()
    .describe('What to map: a file of polygons, or [west, south, east, north] in degrees.'),
  imagery: imagerySchema.optional().describe("Other dates or sources than those of the model's own imagery."),
  partPixels: partPixelsSchema,
  colors: colorsSchema.optional().describe("By class, its colour, such as '#e6b800'."),
  probabilities: z.boolean().optional().describe('Add a column or a band for each class.'),
})
  .refine(({ data, rasters }) => !data || !rasters, 'give at most one of "data" and "rasters"')
  .refine(({ bands, rasters }) => !bands || !!rasters, '"bands" goes with "rasters"');

const TABLE: Artifact<'prediction'> = {
  name: 'predictions.parquet',
  noun: 'prediction',
  description: 'Parquet file',
  verify: verifyParquet,
};

const texts = z.array(z.string()).optional();

export const predict = {
  schema,
  outline: z.looseObject({
    model: z.string(),
    data: texts,
    rasters: texts,
    imagery: imageryOutline.optional(),
  }),
  inputs: 'data',
  artifacts: [TABLE, MAP],
  findings: [
    ...IMAGERY_FINDINGS,
    'BAND_ORDER',
    'EMPTY_FEATURES',
    'MISSING_VALUES',
    'NOT_SCORED',
    'NO_CRS',
    'OUT_OF_RANGE',
    'POSSIBLE_NODATA',
    'SHIFTED_SEASON',
    'UNCHECKED_CATEGORIES',
    'UNSEEN_CATEGORY',
    'UNSEEN_CLASS',
  ],
  takes: {
    'predict.model': 'model',
    'predict.data': 'table',
    'predict.rasters': 'raster',
    'predict.region': 'table',
  },
  standIns: { 'predict.model': MODEL },
  summary: { scoredOn: ['data'], counts: ['pixels', 'rows'], percentStages: ['predicting', 'joining'] },

  mapLocations(block, relocate) {
    const { data, rasters, region, imagery } = block;
    const next = { ...block, model: relocateOne(block.model, 'predict.model', relocate) };
    if (data) next.data = relocateAll(data, 'predict.data', relocate);
    if (rasters) next.rasters = relocateAll(rasters, 'predict.rasters', relocate);
    if (typeof region === 'string') next.region = relocateOne(region, 'predict.region', relocate);
    if (imagery) next.imagery = relocateImagery(imagery, 'predict.imagery', relocate, { amends: true });
    return next;
  },
  driver: ({ data }) => (data ? { artifact: TABLE } : { artifact: MAP, splits: true }),
  borrowedDates: ({ imagery }) => ((imagery?.stac ?? imagery?.files) ? undefined : imagery?.dates),
  check(block) {
    const { data, rasters, region, imagery } = block;
    const forMaps = (['region', 'imagery', 'partPixels', 'colors'] as const).find((key) => block[key]);
    if (data && forMaps) refuse(`predict.${forMaps}`, 'is for maps, and "data" gives a table');
    if (rasters && imagery) refuse('predict.imagery', 'give either "rasters" or "imagery"');
    const unit = (['scale', 'offset', 'nodata'] as const).find((key) => block[key] !== undefined);
    if (unit && !data && !rasters)
      refuse(
        `predict.${unit}`,
        `goes with "data" or "rasters". For the model's imagery, it is predict.imagery.${unit}`,
      );
    if (Array.isArray(region)) checkBox(region, 'predict.region');
    if (imagery) checkImagery(imagery, 'predict.imagery', { amends: true });
  },
  checkResources(_block, { nodes, gpus }) {
    if (nodes > 1)
      refuse('resources.nodes', 'a prediction runs on one node. A large map is split into parts');
    if (gpus > 0) refuse('resources.gpus', 'a prediction runs on CPUs');
  },
} satisfies Kind<z.output<typeof schema>>;
