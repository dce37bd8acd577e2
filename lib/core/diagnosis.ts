/** From what is known about a failed attempt to its code, message, remedy and chance of recovery. */
import { type Clues, findCause, type Recovery } from './diagnosis-rules';
import type { Report } from './documents';
import type { JobError } from './job';
import { redact } from './redact';

export { redact, type Recovery };

export interface Evidence {
  /** Batch's. With RUNNABLE, the question is why the job does not start. */
  readonly status?: string;
  readonly statusReason?: string;
  /** The container's. */
  readonly reason?: string;
  /** Batch's `isTerminated` or `isCancelled`, where someone other than us asked for that. */
  readonly terminated?: boolean;
  readonly exitCode?: number;
  readonly image?: string;
  readonly memoryMiB?: number;
  readonly logTail?: string;
  readonly problem?: Report['problem'];
  readonly firstError?: Report['firstError'];
}

export type Diagnosis = JobError & { recovery: Recovery };

/** A job's record holds the error of each of its attempts, so each must stay small. */
const MAX_QUOTE_CHARACTERS = 1000;
const QUOTED_LINES = 15;
/** An error further back than this is one that the driver lived through. */
const LAST_WORDS_LINES = 4;
/** Stack frames, the runner's own lines, and warnings: none of them is what a driver died of. */
const ASIDE = /^\s|^\[runner\] |\wWarning: /;
const SIGNALS = new Map([
  [132, 'SIGILL'],
  [134, 'SIGABRT'],
  [135, 'SIGBUS'],
  [136, 'SIGFPE'],
  [137, 'SIGKILL'],
  [139, 'SIGSEGV'],
  [143, 'SIGTERM'],
]);

const clip = (text: string): string =>
  text.length > MAX_QUOTE_CHARACTERS ? `${text.slice(0, MAX_QUOTE_CHARACTERS)}…` : text;
const tidy = (text = ''): string => clip(redact(text).trim());
const linesOf = (text = ''): string[] =>
  redact(text)
    .split('\n')
    .filter((line) => line.trim() !== '');

/** The end of a driver's output, short enough for an error message. */
export function endOfOutput(logTail?: string): string {
  const end = linesOf(logTail).slice(-QUOTED_LINES).join('\n');
  return end.length > MAX_QUOTE_CHARACTERS ? `…${end.slice(-MAX_QUOTE_CHARACTERS)}` : end;
}

function cluesOf(evidence: Evidence): Clues {
  const { statusReason, reason, image, memoryMiB, problem } = evidence;
  const statements = linesOf(evidence.logTail).filter((line) => !ASIDE.test(line));
  return {
    waiting: evidence.status === 'RUNNABLE',
    terminated: evidence.terminated === true,
    reasons: [...new Set([tidy(statusReason), tidy(reason)])].filter(Boolean).join(': '),
    lastWords: [...statements.slice(-LAST_WORDS_LINES), tidy(evidence.firstError?.text)].join('\n'),
    exitCode: evidence.exitCode,
    image: image ? `The image ${tidy(image)}` : 'The image',
    memory: memoryMiB ? `its ${memoryMiB} MiB of memory` : 'memory',
    problem: problem && { ...problem, message: redact(problem.message), remedy: redact(problem.remedy) },
  };
}

function describeExit(exitCode: number): string {
  const signal = SIGNALS.get(exitCode);
  return `Exit code ${exitCode}${signal ? ` (${signal})` : ''}.`;
}

export function diagnose(evidence: Evidence): Diagnosis {
  const clues = cluesOf(evidence);
  const { code, recovery, headline, remedy } = findCause(clues);
  const { exitCode, firstError } = evidence;
  // A driver that named its own problem has said it better than its exit code and output could.
  const explained = headline === clues.problem?.message;
  const routine = clues.reasons === '' || clues.reasons === 'Essential container in task exited';
  const output = explained && code !== 'DRIVER_FAILED' ? '' : endOfOutput(evidence.logTail);
  const firstText = tidy(firstError?.text);
  const message = [
    explained || exitCode === undefined ? headline : `${headline} ${describeExit(exitCode)}`,
    !routine && `Batch says: ${clues.reasons}`,
    firstError &&
      !headline.includes(firstText) &&
      `First error, on node ${firstError.node} (${tidy(firstError.source)}): ${firstText}`,
    output && `End of its output:\n${output}`,
  ];
  return { code, message: message.filter(Boolean).join('\n'), remedy, recovery };
}
