import { queueHandler } from '../../lib/aws/middleware';
import { ticketSchema, submitQueued } from './submitter';

export const handler = queueHandler(ticketSchema, submitQueued);
