/** The state machines only wait and loop. What to do next is always a function's answer. */
import { ArnFormat, Duration, Stack } from 'aws-cdk-lib';
import { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { type IQueue, Queue } from 'aws-cdk-lib/aws-sqs';
import * as sfn from 'aws-cdk-lib/aws-stepfunctions';
import { LambdaInvoke, SqsSendMessage } from 'aws-cdk-lib/aws-stepfunctions-tasks';
import { Construct } from 'constructs';
import type { Lane } from '../core/deployment/config';
import { CALLBACK_TIMEOUT_SECONDS } from '../core/deployment/functions';
import { acknowledge } from './acknowledge';

const ANSWER = '$.answer';
const PAUSE_AFTER_ERROR = Duration.seconds(10);

/** The launch machine calls a function that must know the machine's ARN. A name breaks that cycle. */
export const launchMachineArn = (scope: Construct, prefix: string): string =>
  Stack.of(scope).formatArn({
    service: 'states',
    resource: 'stateMachine',
    resourceName: `${prefix}-launch`,
    arnFormat: ArnFormat.COLON_RESOURCE_NAME,
  });

/** One execution for each job. Input: `{jobId, lane, queueUrl}`. Each state is paid for, so none chooses the queue. */
export function jobMachine(
  parent: Construct,
  prefix: string,
  queues: Record<Lane, IQueue>,
): sfn.StateMachine {
  const scope = new Construct(parent, 'Job');
  const queueUrl = sfn.JsonPath.stringAt('$.queueUrl');
  const attempt = new SqsSendMessage(scope, 'Attempt', {
    queue: Queue.fromQueueAttributes(scope, 'Lane', { queueArn: queues.group.queueArn, queueUrl }),
    integrationPattern: sfn.IntegrationPattern.WAIT_FOR_TASK_TOKEN,
    messageBody: sfn.TaskInput.fromObject({
      jobId: sfn.JsonPath.stringAt('$.jobId'),
      lane: sfn.JsonPath.stringAt('$.lane'),
      token: sfn.JsonPath.taskToken,
      enteredAt: sfn.JsonPath.stateEnteredTime,
    }),
    taskTimeout: sfn.Timeout.duration(Duration.seconds(CALLBACK_TIMEOUT_SECONDS)),
    resultPath: ANSWER,
  });
  const pause = new sfn.Wait(scope, 'Pause', { time: sfn.WaitTime.duration(PAUSE_AFTER_ERROR) });
  // Catch, not Retry: a retry would keep `enteredAt`, by which the newest token is known.
  attempt.addCatch(pause.next(attempt), { resultPath: '$.error' }).next(doneOrWait(scope, attempt));

  const result = machine(scope, `${prefix}-job`, attempt);
  result.addToRolePolicy(
    new PolicyStatement({ actions: ['sqs:SendMessage'], resources: [queues.lone.queueArn] }),
  );
  return result;
}

/** One execution at a time for each group. Input: `{groupId, execution}`. */
export function launchMachine(parent: Construct, prefix: string, launcher: IFunction): sfn.StateMachine {
  const scope = new Construct(parent, 'Launch');
  const launch = new LambdaInvoke(scope, 'Launch some', {
    lambdaFunction: launcher,
    payload: sfn.TaskInput.fromObject({
      groupId: sfn.JsonPath.stringAt('$.groupId'),
      execution: sfn.JsonPath.numberAt('$.execution'),
    }),
    payloadResponseOnly: true,
    retryOnServiceExceptions: false,
    resultPath: ANSWER,
  });
  launch.addRetry({ interval: Duration.seconds(2), maxDelay: Duration.minutes(1), maxAttempts: 12 });
  launch.next(doneOrWait(scope, launch));
  const result = machine(scope, `${prefix}-launch`, launch);
  acknowledge(result.role, 'IAM5', "The wildcard covers only the launcher's own versions.");
  return result;
}

function doneOrWait(scope: Construct, again: sfn.IChainable): sfn.Choice {
  const wait = new sfn.Wait(scope, 'Wait', { time: sfn.WaitTime.secondsPath(`${ANSWER}.waitSeconds`) });
  return new sfn.Choice(scope, 'Done?')
    .when(sfn.Condition.booleanEquals(`${ANSWER}.done`, true), new sfn.Succeed(scope, 'Done'))
    .otherwise(wait.next(again));
}

function machine(scope: Construct, stateMachineName: string, start: sfn.IChainable): sfn.StateMachine {
  const definitionBody = sfn.DefinitionBody.fromChainable(start);
  const result = new sfn.StateMachine(scope, 'Machine', { stateMachineName, definitionBody });
  acknowledge(result, 'SF1', 'Step Functions keeps each history for 90 days, and logs would hold tokens.');
  acknowledge(result, 'SF2', "The machine only waits and loops; a job's timeline is in its record.");
  return result;
}
