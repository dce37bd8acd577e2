import { instrumented } from '../aws/middleware';
import { awsPlane } from '../aws/plane';
import { fire, firingSchema } from './scheduler';

export const handler = instrumented(async (event: unknown) => {
  const job = await fire(awsPlane(), firingSchema.parse(event));
  return { jobId: job.id };
});
