import { queueHandler } from '../../lib/aws/middleware';
import { stateChangeSchema, track } from './tracker';

export const handler = queueHandler(stateChangeSchema, track);
