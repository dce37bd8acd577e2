import { queueHandler } from '../../lib/aws/middleware';
import { handleLane, laneMessageSchema } from './messages';

export const handler = queueHandler(laneMessageSchema, handleLane);
