/** Ends a job when its artifact appears in S3. */
import { followObjects, objectCreatedSchema } from '../../lib/app/jobs/object-events';
import { queueHandler } from '../../lib/aws/middleware';

export const handler = queueHandler(objectCreatedSchema, followObjects);
