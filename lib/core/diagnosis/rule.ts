/** What a rule about a known failure is made of. */
import type { Report } from '../bucket/documents';

/** What another attempt needs in order to fare better; `none` where it cannot. */
export type Recovery = 'none' | 'backoff' | 'longBackoff' | 'newHost' | 'moreMemory';

/** The evidence, made ready for matching. */
export interface Clues {
  readonly waiting: boolean;
  readonly terminated: boolean;
  /** Batch's reasons for the job and for its container. */
  readonly reasons: string;
  /** The driver's last error, or else its last lines, and the first error of any node. */
  readonly lastLines: string;
  readonly exitCode?: number;
  /** `The image NAME`, or `The image`. */
  readonly image: string;
  /** `its 2048 MiB of memory`, or `memory`. */
  readonly memory: string;
  readonly problem?: Report['problem'];
}

export interface Finding {
  readonly code: string;
  readonly recovery: Recovery;
  readonly headline: string;
  readonly remedy: string;
}

export type Test = (clues: Clues) => boolean;
export interface Rule extends Omit<Finding, 'headline'> {
  readonly when: Test;
  readonly headline: string | ((clues: Clues) => string);
}

export function anyOf(...patterns: RegExp[]): RegExp {
  return new RegExp(patterns.map(({ source }) => source).join('|'), 'im');
}
export function batchSays(...patterns: RegExp[]): Test {
  return ({ reasons }) => patterns.every((pattern) => pattern.test(reasons));
}
export function outputSays(pattern: RegExp): Test {
  return ({ lastLines }) => pattern.test(lastLines);
}
export function anyoneSays(pattern: RegExp): Test {
  return ({ reasons, lastLines }) => pattern.test(reasons) || pattern.test(lastLines);
}

export const MORE_MEMORY =
  'Raise resources.memoryMiB, or train on fewer rows, fewer features or a lower depth.';

export function firstFit(rules: readonly Rule[], clues: Clues): Finding | undefined {
  const rule = rules.find(({ when }) => when(clues));
  if (!rule) return undefined;
  const { code, recovery, headline, remedy } = rule;
  return { code, recovery, remedy, headline: typeof headline === 'string' ? headline : headline(clues) };
}
