/** The processes on offer. One schema for each parameter both checks it and describes it to clients. */
import { z } from 'zod';

export const MODEL_ASSETS = [
  'catboost_model.cbm.tar.gz',
  'ml_model_metadata.json',
  'model.cbm',
  'model.onnx',
  'metrics.json',
  'report.html',
] as const;

/** What a node evaluates to. */
export class VectorCube {
  constructor(
    /** Stacked in this order: URLs, and GeoJSON that came inline. */
    readonly sources: readonly (string | object)[],
    readonly columns?: readonly string[],
    /** Its sources hold other columns of the same geometries. */
    readonly isJoined = false,
  ) {}
}

export class Model {
  constructor(
    readonly predictors: VectorCube,
    readonly target: VectorCube,
    /** Only those that the graph gives. */
    readonly params: { iterations?: number; depth?: number; random_seed?: number },
    readonly assets?: readonly string[],
  ) {}
}

export const FIT_DEFAULTS = { iterations: 5, depth: 5, random_seed: 0 };
const MAX_SOURCES = 200;

const CUBE = { type: 'object', subtype: 'datacube', dimensions: [{ type: 'geometry' }] };
const MODEL = { type: 'object', subtype: 'ml-model' };

// Not an object schema: that would copy every feature, and reorder its keys.
const geojson = z
  .custom<object>(
    (value) =>
      z
        .object({ type: z.literal('FeatureCollection'), features: z.array(z.unknown()).min(1) })
        .safeParse(value).success,
    'must be a GeoJSON FeatureCollection with at least one feature',
  )
  .meta({ type: 'object', subtype: 'geojson' });
const cube = z.instanceof(VectorCube, { error: 'must be a vector cube' }).meta(CUBE);
const cubeOrGeojson = z
  .union([cube, geojson], 'must be a vector cube, or a GeoJSON FeatureCollection with at least one feature')
  .transform((value) => (value instanceof VectorCube ? value : new VectorCube([value])));
const model = z.instanceof(Model, { error: 'must be the model of fit_class_catboost' }).meta(MODEL);
const columns = z.array(z.string().min(1));
const anyOptions = z.looseObject({}).nullish();

export interface Process {
  readonly summary: string;
  readonly parameters: z.ZodObject;
  readonly returns: object;
  /** Throws a ZodError for bad arguments. */
  evaluate(args: unknown): VectorCube | Model;
}

function define<Shape extends z.ZodRawShape>(
  summary: string,
  returns: object,
  shape: Shape,
  evaluate: (args: z.output<z.ZodObject<Shape, z.core.$strict>>) => VectorCube | Model,
): Process {
  const parameters = z.strictObject(shape);
  return { summary, parameters, returns, evaluate: (args) => evaluate(parameters.parse(args)) };
}

function complain(parameter: string, message: string): never {
  throw new z.ZodRealError([{ code: 'custom', path: [parameter], message }]);
}

const load_url = define(
  'Load a vector cube from a URL',
  CUBE,
  {
    url: z
      .string()
      .regex(/^(https?|s3):\/\//, 'must be an http(s):// or s3:// URL')
      .meta({ format: 'uri', subtype: 'uri' })
      .describe('An http(s):// URL, or an s3:// object or folder in a granted bucket.'),
    format: z
      .string()
      .refine((name) => /^((geo)?parquet|geojson)$/i.test(name), 'must be Parquet or GeoJSON')
      .meta({ subtype: 'input-format' })
      .describe('Parquet or GeoJSON.'),
    options: z
      .strictObject({
        columns_for_cube: z
          .union(
            [columns.min(1), z.enum(['numerical', 'all'])],
            'must be a list of columns, "numerical" or "all"',
          )
          .nullish(),
      })
      .nullish()
      .describe('`columns_for_cube` picks the features. Default: the numerical columns.'),
  },
  ({ url, options }) =>
    new VectorCube([url], Array.isArray(options?.columns_for_cube) ? options.columns_for_cube : undefined),
);

const load_geojson = define(
  'Load a vector cube from GeoJSON',
  CUBE,
  {
    data: geojson.describe('A FeatureCollection.'),
    properties: columns.optional().describe('The properties to use as features. Default: the numeric ones.'),
  },
  ({ data, properties }) => new VectorCube([data], properties?.length ? properties : undefined),
);

const merge_cubes = define(
  'Stack the rows of two vector cubes, or join their bands where they have the same geometries',
  CUBE,
  {
    cube1: cubeOrGeojson.describe('The first rows or bands.'),
    cube2: cubeOrGeojson.describe('Those that follow.'),
    overlap_resolver: z
      .null('is not supported: give each band its own name')
      .optional()
      .describe('Not supported.'),
    context: z.null().optional().describe('Not supported.'),
  },
  ({ cube1, cube2 }) => {
    const [first, second] = [cube1, cube2].map((one) => JSON.stringify(one.columns?.toSorted()));
    const isJoined = first !== second;
    if (isJoined && !(cube1.columns && cube2.columns))
      complain('cube2', 'either both cubes must pick their columns, or neither');
    const both = [...cube1.sources, ...cube2.sources];
    const sources = isJoined ? [...new Set(both)] : both;
    // A few nodes that each merge a cube with itself would stand for millions of files.
    if (sources.length > MAX_SOURCES) complain('cube2', `a cube may stack at most ${MAX_SOURCES} files`);
    const picked = cube1.columns && [...new Set([...cube1.columns, ...(cube2.columns ?? [])])];
    return new VectorCube(
      sources,
      picked,
      (isJoined && sources.length > 1) || cube1.isJoined || cube2.isJoined,
    );
  },
);

const fit_class_catboost = define(
  'Train a CatBoost classifier',
  MODEL,
  {
    predictors: cubeOrGeojson.describe('The features.'),
    target: cubeOrGeojson.describe('The labels, in the property `target`. Rows are matched by position.'),
    iterations: z
      .int()
      .min(1)
      .max(500)
      .nullish()
      .meta({ default: FIT_DEFAULTS.iterations, description: 'The number of trees.' }),
    depth: z
      .int()
      .min(1)
      .max(16)
      .nullish()
      .meta({ default: FIT_DEFAULTS.depth, description: 'The depth of each tree.' }),
    seed: z
      .int()
      .min(0)
      .nullish()
      .meta({ default: FIT_DEFAULTS.random_seed, description: 'The random seed.' }),
  },
  ({ predictors, target, iterations, depth, seed }) =>
    new Model(predictors, target, {
      iterations: iterations ?? undefined,
      depth: depth ?? undefined,
      random_seed: seed ?? undefined,
    }),
);

const save_ml_model = define(
  "Save a model as the job's result",
  MODEL,
  {
    data: model.describe('The model.'),
    options: z
      .strictObject({ assets: z.array(z.enum(MODEL_ASSETS)).min(1).optional() })
      .nullish()
      .describe('`assets` picks the files to list as results. Default: all.'),
  },
  ({ data, options }) => new Model(data.predictors, data.target, data.params, options?.assets ?? data.assets),
);

const save_result = define(
  'Save a model as ONNX. Any other format is ignored, because clients add one unasked',
  MODEL,
  {
    data: model.describe('The model.'),
    format: z
      .string()
      .meta({ subtype: 'output-format' })
      .describe('With ONNX, the result is model.onnx alone.'),
    options: anyOptions.describe('Ignored.'),
  },
  ({ data, format }) =>
    /^onnx$/i.test(format) ? new Model(data.predictors, data.target, data.params, ['model.onnx']) : data,
);

export const PROCESSES = new Map(
  Object.entries({ load_url, load_geojson, merge_cubes, fit_class_catboost, save_ml_model, save_result }),
);

const CATEGORIES = {
  load: ['cubes', 'import'],
  merge: ['cubes'],
  fit: ['machine learning'],
  save: ['machine learning', 'export'],
};

export const describeProcesses = (): object[] =>
  [...PROCESSES].map(([id, { summary, parameters, returns }]) => {
    const { properties = {}, required = [] } = z.toJSONSchema(parameters, {
      io: 'input',
      unrepresentable: 'any',
    });
    return {
      id,
      summary,
      description: `${summary}.`,
      categories: Object.entries(CATEGORIES).find(([verb]) => id.startsWith(verb))?.[1],
      parameters: Object.entries(properties).map(([name, property]) => {
        const { description, default: fallback = null, ...schema } = property as z.core.JSONSchema.JSONSchema;
        return {
          name,
          description,
          // openEO advises a list of schemas in the place of `anyOf`.
          schema: schema.anyOf ?? schema,
          ...(!required.includes(name) && { optional: true, default: fallback }),
        };
      }),
      returns: { description: returns === MODEL ? 'The model.' : 'A vector cube.', schema: returns },
    };
  });
