import type { Services } from '../../lib/http/ports';

/** A Batch job queue or compute environment. */
export interface ComputePart {
  readonly name: string;
  readonly enabled: boolean;
  /** VALID, INVALID, or a passing one such as UPDATING. */
  readonly status: string;
  readonly statusReason?: string;
}

/** What only `doctor` looks at. Each Batch method is one call, to be made through `PacedBatch`. */
export interface Inspector {
  deadLetters(): Promise<number>;
  /** Those that do not exist are left out. */
  jobQueues(names: readonly string[]): Promise<(ComputePart & { environments: string[] })[]>;
  computeEnvironments(names: readonly string[]): Promise<ComputePart[]>;
}

export interface ApiServices extends Services {
  readonly inspector: Inspector;
}
