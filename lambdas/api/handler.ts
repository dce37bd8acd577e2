import { handle, type LambdaEvent } from 'hono/aws-lambda';
import { batchClient, once, sqs } from '../../lib/aws/clients';
import { instrumented } from '../../lib/aws/middleware';
import { awsServices } from '../../lib/aws/services';
import { apiApp } from './app';
import { awsInspector } from './inspector';

const serve = once(() => {
  const services = awsServices();
  const inspector = awsInspector(batchClient(), sqs(), services.ports.config.deadLetterQueueUrl);
  return handle(apiApp({ ...services, inspector }));
});

export const handler = instrumented((event: LambdaEvent) => serve()(event));
