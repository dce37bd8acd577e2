import { Duration } from 'aws-cdk-lib';
import { Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import {
  Architecture,
  Code,
  Function as LambdaFunction,
  type FunctionOptions,
  Runtime,
} from 'aws-cdk-lib/aws-lambda';
import { Construct } from 'constructs';
import type { Config } from '../core/deployment/config';
import { CONFIG_VARIABLE } from '../core/deployment/config';
import {
  LAUNCHER_TIMEOUT_SECONDS,
  MEMORY_MIB,
  QUEUE_HANDLER_TIMEOUT_SECONDS,
  REAPER_TIMEOUT_SECONDS,
} from '../core/deployment/functions';
import { acknowledge } from './acknowledge';
import { bundleFolder } from './package-files';
import { type FunctionName, grantFunction, type Resources } from './permissions';

/** Just inside the 30 s that an HTTP API waits. */
const HTTP_TIMEOUT_SECONDS = 29;

const SIZES: Record<FunctionName, { memoryMiB: number; timeoutSeconds: number }> = {
  api: { memoryMiB: MEMORY_MIB.api, timeoutSeconds: HTTP_TIMEOUT_SECONDS },
  openeo: { memoryMiB: MEMORY_MIB.api, timeoutSeconds: HTTP_TIMEOUT_SECONDS },
  submitter: { memoryMiB: MEMORY_MIB.submitter, timeoutSeconds: QUEUE_HANDLER_TIMEOUT_SECONDS },
  finalizer: { memoryMiB: MEMORY_MIB.finalizer, timeoutSeconds: QUEUE_HANDLER_TIMEOUT_SECONDS },
  tracker: { memoryMiB: MEMORY_MIB.tracker, timeoutSeconds: QUEUE_HANDLER_TIMEOUT_SECONDS },
  reaper: { memoryMiB: MEMORY_MIB.reaper, timeoutSeconds: REAPER_TIMEOUT_SECONDS },
  launcher: { memoryMiB: MEMORY_MIB.launcher, timeoutSeconds: LAUNCHER_TIMEOUT_SECONDS },
  scheduler: { memoryMiB: 512, timeoutSeconds: 30 },
};

/** Makes the plane's functions. None reserves concurrency: a new account has none to reserve. */
export class Functions extends Construct {
  constructor(
    scope: Construct,
    id: string,
    private readonly config: Config,
    private readonly resources: Resources,
  ) {
    super(scope, id);
  }

  add(
    name: FunctionName,
    extras: Pick<FunctionOptions, 'environment' | 'deadLetterQueue'> = {},
  ): LambdaFunction {
    const role = new Role(this, `${name}Role`, { assumedBy: new ServicePrincipal('lambda.amazonaws.com') });
    grantFunction(name, role, this.resources);
    const handler = new LambdaFunction(this, name, {
      description: `catherd ${name}`,
      code: Code.fromAsset(bundleFolder(name)),
      handler: 'index.handler',
      runtime: Runtime.NODEJS_24_X,
      architecture: Architecture.ARM_64,
      memorySize: SIZES[name].memoryMiB,
      timeout: Duration.seconds(SIZES[name].timeoutSeconds),
      role,
      logGroup: this.resources.storage.controlLogs,
      environment: {
        [CONFIG_VARIABLE]: JSON.stringify(this.config),
        // Names the caller in CloudTrail.
        AWS_SDK_UA_APP_ID: `catherd-${name}`,
        ...extras.environment,
      },
      deadLetterQueue: extras.deadLetterQueue,
    });
    acknowledge(
      handler,
      'L1',
      'A long-term runtime, pinned so that an update of the CDK does not change it.',
    );
    return handler;
  }
}
