/** The one table of known failures. The first rule that fits decides, so the order matters. */
import type { Report } from './documents';

/** What another attempt needs in order to fare better; `none` where it cannot. */
export type Recovery = 'none' | 'backoff' | 'longBackoff' | 'newHost' | 'moreMemory';

/** The evidence, made ready for matching. */
export interface Clues {
  readonly waiting: boolean;
  readonly terminated: boolean;
  /** Batch's reasons for the job and for its container. */
  readonly reasons: string;
  /** The last lines of output that are not stack frames, and the first error of any node. */
  readonly lastWords: string;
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

type Test = (clues: Clues) => boolean;
interface Rule extends Omit<Finding, 'headline'> {
  readonly when: Test;
  readonly headline: string | ((clues: Clues) => string);
}

function anyOf(...patterns: RegExp[]): RegExp {
  return new RegExp(patterns.map(({ source }) => source).join('|'), 'im');
}
function batchSays(...patterns: RegExp[]): Test {
  return ({ reasons }) => patterns.every((pattern) => pattern.test(reasons));
}
function outputSays(pattern: RegExp): Test {
  return ({ lastWords }) => pattern.test(lastWords);
}
function anyoneSays(pattern: RegExp): Test {
  return ({ reasons, lastWords }) => pattern.test(reasons) || pattern.test(lastWords);
}
function blocked(pattern: RegExp): Test {
  return ({ waiting, reasons }) => (waiting || /JobStateTimeLimit/.test(reasons)) && pattern.test(reasons);
}

/** ECS reports a failed secret in the same words as a failed login to the registry, and then says which. */
const PULL =
  /CannotPull|ErrImage|ImagePullBackOff|InvalidImageName|pull image|registry auth(?!.*secrets? from)/i;
/** As Python, the JVM, C, C++, R, Rust, Go and their libraries say it. */
const NO_MEMORY = anyOf(
  /^[\w.]*MemoryError(:|$)|lang\.OutOfMemoryError|bad_alloc|\bout of memory/,
  /(cannot|can't|unable to|failed to) allocate (memory|vector|\d)|memory allocation.{0,40}failed/,
);
const NO_LIBRARY = anyOf(
  /No module named|Unable to find a usable engine|Missing optional dependency|there is no package called/,
  /cannot open shared object|undefined symbol|GLIBC\w*_[\d.]+' not found/,
  /UnsatisfiedLinkError|NoClassDefFoundError|ClassNotFoundException/,
);
const NO_START = anyOf(
  /executable file not found|exec: .{0,300}(no such file|permission denied|is a directory)/,
  /No command specified|unable to find user|no matching entries in passwd/,
);
const MORE_MEMORY = 'Raise resources.memoryMiB, or train on fewer rows, fewer features or a lower depth.';
const UNSCHEDULABLE = { code: 'UNSCHEDULABLE', recovery: 'none' } as const;

/** What Batch saw from outside. It outranks the job's own account, which may be of a symptom. */
const OUTSIDE: Rule[] = [
  {
    ...UNSCHEDULABLE,
    when: blocked(/JOB_RESOURCE_REQUIREMENT|COMPUTE_ENVIRONMENT_MAX_RESOURCE/),
    headline: 'No machine of the queue is large enough for the job.',
    remedy:
      'Ask for fewer vCPUs, less memory or fewer GPUs, or allow larger instance types and raise maxVcpus. ' +
      'A machine offers less than its nominal memory. Batch also says this briefly while a machine boots.',
  },
  {
    ...UNSCHEDULABLE,
    when: blocked(/CAPACITY:/),
    headline: 'AWS has no capacity for the job.',
    remedy: 'Allow more instance types and zones, use on-demand instead of Spot, or try again later.',
  },
  {
    ...UNSCHEDULABLE,
    when: blocked(/MISCONFIGURATION:|ACTION_REQUIRED/),
    headline: 'The compute environment cannot start machines.',
    remedy: "Read the compute environment's status reason, and check Batch's service role and its quotas.",
  },
  {
    ...UNSCHEDULABLE,
    when: blocked(/^/),
    headline: 'The job is waiting for a machine, and has not run.',
    remedy:
      'Check that the compute environment is ENABLED and VALID, that the job fits its machines and maxVcpus, ' +
      "that the account's vCPU quota has room, that the subnets reach ECS and have free addresses, " +
      'and that no larger job blocks the head of the queue.',
  },
  {
    // With `code = `, it is a call to the container runtime that timed out.
    when: batchSays(/duration exceeded timeout|(?<!code = )DeadlineExceeded/i),
    code: 'TIMED_OUT',
    recovery: 'none',
    headline: 'The attempt ran past its time limit.',
    remedy:
      "Raise limits.runSeconds (Batch's attemptDurationSeconds), or give the job more vCPUs or less work.",
  },
  {
    when: ({ terminated }) => terminated,
    code: 'TERMINATED',
    recovery: 'none',
    headline: 'Someone stopped the job in Batch.',
    remedy: 'CloudTrail shows who called TerminateJob or CancelJob. Submit it again if that was a mistake.',
  },
  {
    when: batchSays(
      anyOf(
        /Host EC2|Spot.{0,20}(interrupt|reclaim|terminat)|ECS is performing maintenance|task retirement/,
        /container instance.{0,20}(deregist|drain)|node shutdown/,
      ),
    ),
    code: 'HOST_LOST',
    recovery: 'newHost',
    headline: 'AWS took the machine away.',
    remedy: 'Run it again. If this keeps happening on Spot, use on-demand capacity (resources.spot: false).',
  },
  {
    when: batchSays(/OutOfMemory|OOM-?Killed|killed due to memory|low on resource: memory/i),
    code: 'OUT_OF_MEMORY',
    recovery: 'moreMemory',
    headline: ({ memory }) => `The container ran out of ${memory}.`,
    remedy: MORE_MEMORY,
  },
  {
    when: batchSays(/no space left|ephemeral.{0,20}storage|thin pool/i),
    code: 'DISK_FULL',
    recovery: 'none',
    headline: "The machine's disk is too small for the image and the job.",
    remedy: 'Deploy with a larger disk (the `diskGiB` prop), or use a smaller image.',
  },
  {
    when: batchSays(PULL, /toomanyrequests|too many requests|rate (limit|exceeded)|[ (]429\b/i),
    code: 'IMAGE_UNAVAILABLE',
    recovery: 'longBackoff',
    headline: ({ image }) => `${image} could not be pulled: the registry limits the rate of pulls.`,
    remedy: 'Copy the image to ECR, or use an ECR pull-through cache.',
  },
  {
    when: anyoneSays(/exec format error|no match(ing)? (manifest )?for (platform|linux)|matching platform/i),
    code: 'IMAGE_UNAVAILABLE',
    recovery: 'none',
    headline: ({ image }) => `${image} holds a program that this machine's processor cannot run.`,
    remedy:
      "Build the image for the job's architecture (docker build --platform), and give scripts a #! line.",
  },
  {
    when: batchSays(PULL, /not found|manifest unknown|does not exist|invalid reference|InvalidImageName/i),
    code: 'IMAGE_UNAVAILABLE',
    recovery: 'none',
    headline: ({ image }) => `${image} does not exist, or is hidden from the execution role.`,
    remedy: "Check the image's name, tag and region, and that it was pushed and has not expired.",
  },
  {
    when: batchSays(PULL, /denied|unauthorized|not authorized|forbidden|no basic auth/i),
    code: 'IMAGE_UNAVAILABLE',
    recovery: 'none',
    headline: ({ image }) => `${image} could not be pulled: the registry refused access.`,
    remedy: "Let the execution role pull it, and check the repository's policy or credentials.",
  },
  {
    when: batchSays(PULL),
    code: 'IMAGE_UNAVAILABLE',
    recovery: 'backoff',
    headline: ({ image }) => `${image} could not be pulled: the registry did not answer.`,
    remedy:
      "Check the subnet's route to ECR (a public IP, a NAT gateway, or endpoints for ECR and S3), " +
      'and that the execution role may pull the image.',
  },
  {
    // Before the refusals: ECS passes some of these on as an InvalidParameterException.
    when: batchSays(
      /(request|rate|capacity) ?limit ?exceeded|rate exceeded|Throttling|reached the limit on the number/i,
    ),
    code: 'INFRASTRUCTURE',
    recovery: 'longBackoff',
    headline: 'The account was at one of its limits when the container was to start.',
    remedy: 'Run it again. If this keeps happening, lower maxVcpus, or raise the quota that Batch names.',
  },
  {
    when: batchSays(/unable to assume|AccessDenied|not authorized to perform|ResourceNotFoundException/i),
    code: 'REJECTED',
    recovery: 'none',
    headline: 'The container could not be set up: a role, secret or log group is missing or forbidden.',
    remedy:
      'Check that what Batch names exists, that the execution role may use it, and that ECS may assume the roles.',
  },
  {
    when: batchSays(
      /Overrides length|length must be at most|(Client|InvalidParameter)Exception|JobQueue.*deleted/i,
    ),
    code: 'REJECTED',
    recovery: 'none',
    headline: 'Batch accepted the job, and then could not start it as it was submitted.',
    remedy:
      'Correct what Batch names. Command and environment must fit 8,192 characters: pass more in a file.',
  },
  {
    when: batchSays(NO_START),
    code: 'DRIVER_FAILED',
    recovery: 'none',
    headline: 'The command could not be started.',
    remedy:
      "Check that the command starts with an executable on the image's PATH, and that the image's user exists.",
  },
  {
    when: batchSays(/Array Child Job failed/i),
    code: 'CHILD_FAILED',
    recovery: 'none',
    headline: 'A child of this array failed. The other children are not affected.',
    remedy: 'Find it with `aws batch list-jobs --array-job-id ID --job-status FAILED`, and explain that job.',
  },
  {
    when: batchSays(/Dependent Job failed/i),
    code: 'DEPENDENCY_FAILED',
    recovery: 'none',
    headline: 'The job never ran, because one that it depends on failed.',
    remedy: 'Explain the jobs that its `dependsOn` lists.',
  },
];

/** What can be read from the end of a driver that gave no account of itself. */
const INSIDE: Rule[] = [
  {
    when: outputSays(/CUDA.{0,120}out of memory|cudaErrorMemoryAllocation|NCudaLib::TOutOfMemoryError/i),
    code: 'OUT_OF_MEMORY',
    recovery: 'none',
    headline: 'The GPU ran out of memory.',
    remedy: 'Lower depth or border_count, train on less data, or use a GPU with more memory.',
  },
  {
    when: outputSays(NO_MEMORY),
    code: 'OUT_OF_MEMORY',
    recovery: 'moreMemory',
    headline: ({ memory }) => `The driver ran out of ${memory}.`,
    remedy: MORE_MEMORY,
  },
  {
    when: outputSays(/No space left on device|Disk quota exceeded|ENOSPC|disk is full/),
    code: 'DISK_FULL',
    recovery: 'none',
    headline: 'The disk is full.',
    remedy: 'Write less to the working directory, or deploy with a larger disk (the `diskGiB` prop).',
  },
  {
    when: anyoneSays(
      /could not select device driver|nvidia-container-cli: requirement|CUDA driver version is insufficient/i,
    ),
    code: 'MISSING_LIBRARY',
    recovery: 'none',
    headline: 'The machine has no GPU, or no driver that is new enough for the image.',
    remedy: "Set resources.gpus, and use a GPU machine image whose driver supports the image's CUDA version.",
  },
  {
    when: outputSays(NO_LIBRARY),
    code: 'MISSING_LIBRARY',
    recovery: 'none',
    headline: ({ image }) => `${image} lacks a library that the driver needs.`,
    remedy:
      'Add it to the image. List native libraries and Java classes under `requires` to check each node first.',
  },
  {
    when: batchSays(
      /DockerTimeout|Cannot\w+(Container|Volume)Error|ContainerRuntime|ResourceInitialization|InternalError|network interface|Capacity is unavailable/i,
    ),
    code: 'INFRASTRUCTURE',
    recovery: 'backoff',
    headline: "The machine's container runtime or network failed.",
    remedy:
      "Run it again. If this keeps happening, check the subnets' routes and the load on the machines' disks.",
  },
  {
    when: ({ exitCode, reasons, lastWords }) =>
      (exitCode === 137 || /Signals\.SIGKILL|SIGKILL\(-9\)/.test(lastWords)) &&
      /^(Essential container.*)?$/.test(reasons),
    code: 'OUT_OF_MEMORY',
    recovery: 'moreMemory',
    headline: ({ memory }) =>
      `The driver or a child of it was killed, most likely for running out of ${memory}.`,
    remedy: MORE_MEMORY,
  },
  {
    when: batchSays(/\b(terminat|cancel|stopp|kill)\w* (by|via|from)\b|user (request|initiated)/i),
    code: 'TERMINATED',
    recovery: 'none',
    headline: 'The job was stopped from outside.',
    remedy: 'CloudTrail shows who stopped it. Submit it again if that was a mistake.',
  },
  {
    when: ({ exitCode, lastWords }) =>
      exitCode === 126 ||
      exitCode === 127 ||
      /\bexec (user process caused|\/\S+): (no such file|permission denied)/.test(lastWords),
    code: 'DRIVER_FAILED',
    recovery: 'none',
    headline: 'A command was not found, or could not be run.',
    remedy:
      'Check that the program is in the image, executable and on its PATH, and that a script has no CRLF line ends.',
  },
  {
    when: ({ exitCode }) => exitCode === undefined || exitCode === 0,
    code: 'INFRASTRUCTURE',
    recovery: 'backoff',
    headline: 'The job failed in Batch, for a reason that is not a known one.',
    remedy: 'Run it again. If it fails the same way, look at the compute environment and its ECS tasks.',
  },
];

const CRASH: Finding = {
  code: 'DRIVER_FAILED',
  recovery: 'none',
  headline: 'The driver failed.',
  remedy: 'Read its log. `catherd rerun JOB --here` runs a catherd job on your machine, for a debugger.',
};

const RECOVERY_OF_PROBLEM = new Map<string, Recovery>([
  ['OUT_OF_MEMORY', 'moreMemory'],
  ['HOST_LOST', 'newHost'],
  ['INFRASTRUCTURE', 'backoff'],
]);
/** The same input fails the same way, whatever the driver claims. */
const NEVER_TRANSIENT = ['BAD_DATA', 'BAD_PARAMS'];

function ownAccount({ problem }: Clues): Finding | undefined {
  if (!problem?.message.trim()) return undefined;
  const code = /^[A-Z][A-Z_]*$/.test(problem.code) ? problem.code : CRASH.code;
  const transient = problem.transient === true && !NEVER_TRANSIENT.includes(code);
  return {
    code,
    recovery: RECOVERY_OF_PROBLEM.get(code) ?? (transient ? 'backoff' : 'none'),
    headline: problem.message,
    remedy: problem.remedy.trim() || CRASH.remedy,
  };
}

function firstFit(rules: readonly Rule[], clues: Clues): Finding | undefined {
  const rule = rules.find(({ when }) => when(clues));
  if (!rule) return undefined;
  const { code, recovery, headline, remedy } = rule;
  return { code, recovery, remedy, headline: typeof headline === 'string' ? headline : headline(clues) };
}

export const findCause = (clues: Clues): Finding =>
  firstFit(OUTSIDE, clues) ?? ownAccount(clues) ?? firstFit(INSIDE, clues) ?? CRASH;
