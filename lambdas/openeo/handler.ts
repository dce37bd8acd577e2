import { handle, type LambdaEvent } from 'hono/aws-lambda';
import { once } from '../../lib/aws/clients';
import { instrumented } from '../../lib/aws/middleware';
import { awsServices } from '../../lib/aws/services';
import { openEoApp } from './app';
import { capsSchema } from './guards';
import { baseUrlFrom } from './services';

const serve = once(() => {
  const caps = capsSchema.parse(JSON.parse(process.env.CATHERD_OPENEO ?? 'null'));
  return handle(openEoApp({ ...awsServices(), caps, baseUrl: baseUrlFrom(process.env.CATHERD_API_URL) }));
});

export const handler = instrumented((event: LambdaEvent) => serve()(event));
