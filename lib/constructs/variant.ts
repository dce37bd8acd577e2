/** The two places where the local stack cannot be told apart through props. Not part of the package's API. */
import { Fn, Stack } from 'aws-cdk-lib';
import type { JobQueue } from 'aws-cdk-lib/aws-batch';
import type { Construct } from 'constructs';

export interface Variant {
  prefix(plane: Construct): string;
  queueArn(queue: JobQueue): string;
}

export const VARIANT_CONTEXT = 'catherd:variant';

const ON_AWS: Variant = {
  // A stack's id, unlike its name, is short and never used again: the job definitions that a deleted
  // stack leaves registered cannot get in the way of its successor.
  prefix: (plane) => {
    const stackUuid = Fn.select(2, Fn.split('/', Stack.of(plane).stackId));
    return `catherd-${Fn.select(0, Fn.split('-', stackUuid))}${plane.node.addr.slice(2, 8)}`;
  },
  queueArn: (queue) => queue.jobQueueArn,
};

export const variantOf = (scope: Construct): Variant =>
  (scope.node.tryGetContext(VARIANT_CONTEXT) as Variant | undefined) ?? ON_AWS;
