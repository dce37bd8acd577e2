import { instrumented } from '../../lib/aws/middleware';
import { awsPorts } from '../../lib/aws/ports';
import { fire, firingSchema } from './scheduler';

export const handler = instrumented(async (event: unknown) => {
  const job = await fire(awsPorts(), firingSchema.parse(event));
  return { jobId: job.id };
});
