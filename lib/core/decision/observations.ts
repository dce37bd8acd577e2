/** What goes into a decision, and what comes out. */
import type { BatchJob } from '../batch/batch';
import type { Claim, Heartbeat, Report } from '../bucket/documents';
import type { Group, Standing } from '../records/group';
import type {
  Amounts,
  Answer,
  Attempt,
  Job,
  JobError,
  Parts,
  Verified,
  PinnedInput,
  PinnedOutput,
} from '../records/job';
import type { Scores } from '../bucket/metrics-file';

/** A Batch job that exists for one of the job's attempts. */
export interface SubmittedRun {
  readonly attempt: number;
  /** The intent that it was submitted under. */
  readonly name: string;
  readonly batchJobId: string;
  readonly atMs: number;
}

/** Why an attempt could not be submitted. */
export interface Rejection {
  readonly reason: string;
  /** Batch's own refusals may pass, as when someone has disabled a queue for a while. */
  readonly byBatch: boolean;
}

/** A job or a group that others wait for, once it is known whether they may start. */
export type Dependency =
  | { readonly succeeded: false; readonly why: string }
  | {
      readonly succeeded: true;
      /** By `job:` location: the file, or why there is none. */
      readonly files: ReadonlyMap<string, PinnedInput | string>;
    };

/** What the caller has learnt. All of it may be old or repeated, except that `swept` vouches for `batch`. */
export interface Observations {
  readonly cancel?: 'job' | 'group';
  /** Its group has passed its budget, and this is what its unfinished jobs fail with. */
  readonly overBudget?: JobError;
  /** By id. One that is absent is still under way. */
  readonly dependencies?: ReadonlyMap<string, Dependency>;
  /** A task token from the job machine. */
  readonly callback?: { readonly token: string; readonly enteredAt: string };
  /** The caller is about to submit this attempt under this name, if the job still wants that. */
  readonly intend?: { readonly attempt: number; readonly name: string };
  /** Submissions that are not in Batch. With a `rejection`, their attempt has failed. */
  readonly withdrawn?: { readonly names: readonly string[]; readonly rejection?: Rejection };
  readonly submitted?: readonly SubmittedRun[];
  /** Batch's answer on runs, by id. Null: it was asked, and left the run out. */
  readonly batch?: ReadonlyMap<string, BatchJob | null>;
  /** The reaper has just asked Batch. Only then are deadlines enforced. */
  readonly swept?: boolean;
  /** These attempts have written something that may be their artifact. */
  readonly written?: readonly number[];
  /** A runner has claimed the job, or ended its turn. */
  readonly signaled?: boolean;
  /** Effects that have been carried out. */
  readonly performed?: { readonly answered?: Job['callback']; readonly announced?: boolean };
}

export type FoundArtifact =
  | { readonly valid: true; readonly verified: Verified }
  | { readonly valid: false; readonly reason: string; readonly unreadable?: true };

export interface Results {
  readonly outputs: PinnedOutput[];
  /** Absent where there is no `metrics.json`. */
  readonly scores?: Scores;
}

export interface TurnEnd {
  readonly exitCode: number;
  readonly atMs: number;
}

/** A plan that makes sense. The file of its group has been written, and the group has yet to be. */
export type FoundPlan = Pick<Parts, 'groupId' | 'fileKey' | 'plan' | 'total' | 'reused' | 'seconds'> & {
  readonly transferUsd: number;
};

export interface FoundParts extends Standing {
  readonly group: Group;
}

export interface SumOfParts {
  /** Of those that have ended. */
  readonly usage: Amounts;
  /** By all of them, as read after the rest of this. */
  readonly spentUsd: number;
  /** All have ended, and none can be at work. */
  readonly isIdle: boolean;
  /** And all their Batch jobs are gone, so that they cost no more. */
  readonly isFinal: boolean;
  /** One that has failed by the most frequent cause. */
  readonly failedPart?: Job;
}

/** What each kind of lookup finds. Null: it is not there. If a lookup fails, no decision is made. */
export interface Found {
  artifact: FoundArtifact | null;
  results: Results;
  /** 'unconfirmed': it names a Batch job that Batch does not show yet. */
  claim: Claim | 'unconfirmed' | null;
  turnEnd: TurnEnd | null;
  /** Keeps a shared container from going on, so that it can be stopped. Finds the turn's end where it is too late for that. */
  fence: TurnEnd | null;
  /** Asks the runner to end a driver that has outlived its artifact. */
  dismissal: null;
  heartbeat: { readonly value: Heartbeat; readonly writtenAtMs: number } | null;
  report: Report | null;
  /** The one lookup that may fail without holding a decision up for good. */
  log: { readonly text: string; readonly lastAtMs: number } | 'unavailable' | null;
  /** When the line that the driver waits in last moved. */
  queue: number;
  plan: FoundPlan | { readonly flaw: string } | null;
  parts: FoundParts | null;
  sumOfParts: SumOfParts | null;
  execution: 'open' | 'closed' | 'missing' | 'unknown';
}

export interface Lookup<Kind extends keyof Found = keyof Found> {
  readonly kind: Kind;
  readonly attempt: Attempt;
}

/** The results of lookups, by attempt number. They must be made after `nowMs` and after Batch's answer. */
export type Findings = { [Kind in keyof Found]?: Record<number, Found[Kind]> };

/** Each can be done twice, and each follows again from the stored job until it is known to be done. */
export type Effect =
  | { readonly kind: 'start' }
  | { readonly kind: 'answer'; readonly token: string; readonly answer: Answer }
  | { readonly kind: 'announce' }
  | { readonly kind: 'wake' }
  /** Starts the job's parts, or stops them where it is to end. */
  | { readonly kind: 'parts' }
  | { readonly kind: 'tombstone'; readonly attempt: number }
  | { readonly kind: 'terminate'; readonly batchJobId: string };

export interface Decision {
  /** The very same object where nothing needs storing. */
  readonly job: Job;
  readonly effects: readonly Effect[];
}

/** No decision yet: make these lookups, and ask again. */
export interface Question {
  readonly lookups: readonly Lookup[];
}
