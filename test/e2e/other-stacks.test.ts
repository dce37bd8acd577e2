/** What an app adds to the construct: a schedule, and a listener for finished jobs. */
import { EventBridge } from '@aws-sdk/client-eventbridge';
import { Lambda } from '@aws-sdk/client-lambda';
import { SQS } from '@aws-sdk/client-sqs';
import { Schedule } from 'aws-cdk-lib/aws-events';
import { SqsQueue } from 'aws-cdk-lib/aws-events-targets';
import { Queue } from 'aws-cdk-lib/aws-sqs';
import { localClientConfig } from '../../lib/local/aws';
import { synthesize } from '../../lib/local/synthesize';
import { shell } from './drivers';
import { until, withOwnPlane } from './harness';

const NAME = 'nightly <time> "é"';

function addScheduleAndListener(plane) {
  const spec = { name: NAME, ...shell('echo ran', { image: 'plain' }) };
  plane.addSchedule('Nightly', { schedule: Schedule.cron({ minute: '0', hour: '2', year: '2199' }), spec });
  const queue = new Queue(plane.node.scope, 'Finished', { queueName: 'finished' });
  plane.onJobFinished('Listener', { target: new SqsQueue(queue) });
}

/** Delivers the deployed rule's input as EventBridge would at `time`. */
async function fire(aws, time) {
  const events = new EventBridge(aws);
  const [{ Name }] = (await events.listRules({ NamePrefix: 'catherd-local-schedule' })).Rules;
  const [{ Arn, InputTransformer }] = (await events.listTargetsByRule({ Rule: Name })).Targets;
  expect(InputTransformer.InputPathsMap).toEqual({ time: '$.time' });
  const Payload = InputTransformer.InputTemplate.replace('<time>', JSON.stringify(time));
  return JSON.parse(
    (await new Lambda(aws).invoke({ FunctionName: Arn, Payload })).Payload.transformToString(),
  );
}

test('a schedule that fires twice starts one job, and each end is announced', () =>
  withOwnPlane({ assembly: synthesize(addScheduleAndListener) }, async (plane) => {
    const aws = localClientConfig(plane.address.awsEndpoint);
    const [first, duplicate, next] = await Promise.all(
      ['01', '01', '02'].map((day) => fire(aws, `2199-01-${day}T02:00:00Z`)),
    );
    const failed = await plane.run(shell('exit 1', { image: 'plain' }));

    expect(duplicate).toEqual(first);
    const ids = [first.jobId, next.jobId, failed.id];
    expect((await plane.http('GET', '/v1/jobs')).body.jobs.map(({ id }) => id).sort()).toEqual(
      ids.toSorted(),
    );
    expect(plane.calls().map(({ role }) => role)).toContainEqual(expect.stringContaining('scheduler'));

    const sqs = new SQS(aws);
    const { QueueUrl } = await sqs.getQueueUrl({ QueueName: 'finished' });
    const heard = {};
    const listen = async () => {
      for (const { Body } of (await sqs.receiveMessage({ QueueUrl })).Messages ?? []) {
        const event = JSON.parse(Body);
        heard[event.detail.id] = event;
      }
      return heard;
    };
    await until(listen, () => ids.every((id) => heard[id]));
    expect(heard[first.jobId]).toMatchObject({
      source: 'catherd',
      'detail-type': 'Job State Change',
      detail: { name: NAME, status: 'succeeded' },
    });
    expect(heard[failed.id].detail).toMatchObject({ status: 'failed', error: { code: 'DRIVER_FAILED' } });
  }));
