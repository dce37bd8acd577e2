import { randomUUID } from 'node:crypto';
import { BatchClient } from '@aws-sdk/client-batch';
import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { GetFunctionConfigurationCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { S3Client } from '@aws-sdk/client-s3';
import { CreateStateMachineCommand, DescribeStateMachineCommand, SFNClient } from '@aws-sdk/client-sfn';
import { CreateQueueCommand, ReceiveMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { AwsBatch } from '../../lambdas/aws/batch';
import { S3Blobs } from '../../lambdas/aws/blobs';
import { systemClock } from '../../lambdas/aws/clock';
import { SqsSubmitQueues } from '../../lambdas/aws/submit-queues';
import { DynamoTable } from '../../lambdas/aws/table';
import { StepFunctions } from '../../lambdas/aws/workflows';
import type { Plane } from '../../lambdas/control/ports';
import { ticketSchema } from '../../lambdas/submitter/submitter';
import { configSchema } from '../../lib/core/config';
import { CONFIG_VARIABLE } from '../../lib/core/wiring';
import { localClientConfig } from '../../lib/local/aws';
import { sharedPlane } from '../e2e/harness';
import { portContract } from './ports';

const { address } = sharedPlane();
const aws = localClientConfig(address.awsEndpoint);
const sqs = new SQSClient({ ...aws, useQueueUrlAsEndpoint: false });
const sfn = new SFNClient(aws);
let plane: Plane;
let QueueUrl: string;

beforeAll(async () => {
  const reaper = await new LambdaClient(aws).send(
    new GetFunctionConfigurationCommand({ FunctionName: address.outputs.reaperFunction }),
  );
  const config = configSchema.parse(JSON.parse(reaper.Environment.Variables[CONFIG_VARIABLE]));

  // The deployed job machine again, but sending to a queue that the submitter does not read.
  const name = `contract-${randomUUID()}`;
  ({ QueueUrl } = await sqs.send(
    new CreateQueueCommand({ QueueName: name, Attributes: { VisibilityTimeout: '600' } }),
  ));
  const { definition, roleArn } = await sfn.send(
    new DescribeStateMachineCommand({ stateMachineArn: config.jobMachineArn }),
  );
  const copy = await sfn.send(
    new CreateStateMachineCommand({
      name,
      roleArn,
      definition: definition.replaceAll(config.submitQueueUrls.lone, QueueUrl),
    }),
  );

  plane = {
    config,
    clock: systemClock,
    table: new DynamoTable(new DynamoDBClient(aws), config.table, systemClock),
    blobs: new S3Blobs(
      new S3Client({
        ...aws,
        requestChecksumCalculation: 'WHEN_REQUIRED',
        responseChecksumValidation: 'WHEN_REQUIRED',
      }),
      config.bucket,
    ),
    batch: new AwsBatch(new BatchClient(localClientConfig(address.batchEndpoint))),
    workflows: new StepFunctions(
      { retrying: sfn, single: sfn },
      { ...config, jobMachineArn: copy.stateMachineArn },
    ),
    queues: new SqsSubmitQueues(sqs, { lone: QueueUrl, group: QueueUrl }),
  } as Partial<Plane> as Plane;
});

async function receive() {
  const { Messages = [] } = await sqs.send(
    new ReceiveMessageCommand({ QueueUrl, MessageSystemAttributeNames: ['ApproximateReceiveCount'] }),
  );
  return Messages.map((message) => ({
    id: message.MessageId,
    receipt: message.ReceiptHandle,
    receives: Number(message.Attributes.ApproximateReceiveCount),
    body: ticketSchema.parse(JSON.parse(message.Body)),
  }));
}

portContract({ run: (use) => use(plane, receive) });
