/** The group lane is read in large batches, so it also carries the many small events of shared containers. */
import { z } from 'zod';
import { followObjects, type ObjectCreated, objectCreatedSchema } from '../../lib/app/jobs/object-events';
import type { Message, Ports } from '../../lib/app/ports';
import { submitQueued, type Ticket, ticketSchema } from './submitter';

export const laneMessageSchema = z.union([ticketSchema, objectCreatedSchema]);
export type LaneMessage = z.infer<typeof laneMessageSchema>;

const MAX_EVENT_RECEIVES = 3;

const isTicket = (message: Message<LaneMessage>): message is Message<Ticket> => 'token' in message.body;
const isEvent = (message: Message<LaneMessage>): message is Message<ObjectCreated> => !isTicket(message);

/** Returns the messages that must stay in the queue. */
export async function handleLane(
  ports: Ports,
  messages: readonly Message<LaneMessage>[],
): Promise<Message<LaneMessage>[]> {
  const [tickets, events] = [messages.filter(isTicket), messages.filter(isEvent)];
  const following = (): Promise<Message<LaneMessage>[]> =>
    followObjects(ports, events).catch((error: unknown) => {
      ports.telemetry.warn('Could not follow the events of shared containers', { error });
      return events;
    });
  const staying = await Promise.all([
    tickets.length > 0 ? submitQueued(ports, tickets) : [],
    events.length > 0 ? following() : [],
  ]);
  // An old event would raise the alarm for a backlog of jobs. The reaper does its work.
  return staying.flat().filter((message) => isTicket(message) || message.receives < MAX_EVENT_RECEIVES);
}
