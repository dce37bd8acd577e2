/** How a job's container is started, and the environment variables that it is given. */

/** The command of an image that has the runner. */
export const RUNNER_COMMAND = ['python', '-m', 'catherd.runner'];

/** The exit code of a runner that found its attempt claimed by another. */
export const LOST_CLAIM_EXIT_CODE = 86;

export const VARIABLES = {
  manifestUri: 'CATHERD_MANIFEST_URI',
  jobId: 'CATHERD_JOB_ID',
  attempt: 'CATHERD_ATTEMPT',
  outputUri: 'CATHERD_OUTPUT_URI',
  problemFile: 'CATHERD_PROBLEM_FILE',
  allowPrivateUrls: 'CATHERD_ALLOW_PRIVATE_URLS',
  spark: 'CATHERD_SPARK',
  sparkJars: 'CATHERD_SPARK_JARS',
  loopback: 'CATHERD_LOOPBACK',
} as const;
