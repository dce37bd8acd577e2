import { queueHandler } from '../../lib/aws/middleware';
import { objectCreatedSchema, finalize } from './finalizer';

export const handler = queueHandler(objectCreatedSchema, finalize);
