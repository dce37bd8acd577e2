/** The files that can end a job, and how each is told from one that is cut short or of another format. */
import { type ReadRange, type Validity, verifyModel } from './cbm';
import { OUTPUT_FILES } from './layout';
import { verifyGeoTiff, verifyParquet } from './prediction-files';

export interface ArtifactFormat {
  /** How such a file's name ends. S3 announces the outputs that end so. */
  readonly suffix: string;
  /** What messages call it, and the field of a job that shows it. */
  readonly noun: 'model' | 'prediction';
  readonly description: string;
  /** For a file that fails verification. */
  readonly remedy: string;
  readonly verify: (sizeBytes: number, read: ReadRange) => Promise<Validity>;
}

export const CATBOOST_MODEL: ArtifactFormat = {
  suffix: '.cbm',
  noun: 'model',
  description: 'CatBoost model',
  remedy: "Save the model in CatBoost's own format (`cbm`), and close the file before uploading it.",
  verify: verifyModel,
};

const RUN_AGAIN = 'Run the job again. If this repeats, please report it.';

export const PREDICTED_TABLE: ArtifactFormat = {
  suffix: `/${OUTPUT_FILES.predictions}`,
  noun: 'prediction',
  description: 'Parquet file',
  remedy: RUN_AGAIN,
  verify: verifyParquet,
};

export const PREDICTED_MAP: ArtifactFormat = {
  suffix: `/${OUTPUT_FILES.map}`,
  noun: 'prediction',
  description: 'Cloud Optimized GeoTIFF',
  remedy: RUN_AGAIN,
  verify: verifyGeoTiff,
};
