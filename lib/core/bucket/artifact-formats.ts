/** The files that can end a job, and how each is told from one that is cut short or of another format. */
import { type ReadRange, type Validity, verifyModel } from './cbm';

export interface ArtifactFormat {
  /** How such a file's name ends. S3 announces the outputs that end so. */
  readonly suffix: string;
  /** What messages call it. */
  readonly noun: string;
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
