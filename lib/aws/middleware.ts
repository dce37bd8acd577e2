import middy from '@middy/core';
import type { Context, SQSBatchResponse, SQSEvent } from 'aws-lambda';
import type { z } from 'zod';
import type { Message, Ports } from '../app/ports';
import { awsPorts } from './ports';

type Handler<Event, Result> = (event: Event, context: Context) => Promise<Result>;

/** Puts the invocation into each log line, and writes the metrics however it ends. */
export function instrumented<Event, Result>(handler: Handler<Event, Result>): Handler<Event, Result> {
  const flush = (): void => awsPorts().telemetry.flush();
  return (
    // Without the early timeout, which would leave the work running into the next invocation.
    middy<Event, Result>({ timeoutEarlyInMillis: 0 })
      .use({
        before: ({ context }: { context: Context }) => awsPorts().telemetry.logger.addContext(context),
        after: flush,
        onError: flush,
      })
      .handler((event: Event, context: Context) => handler(event, context))
  );
}

/** `work` returns the messages that must stay in the queue. An unreadable one stays too, until it is dead-lettered. */
export function queueHandler<Body>(
  schema: z.ZodType<Body>,
  work: (ports: Ports, messages: Message<Body>[]) => Promise<Message<Body>[]>,
): Handler<SQSEvent, SQSBatchResponse> {
  return instrumented(async ({ Records }: SQSEvent) => {
    const ports = awsPorts();
    const messages: Message<Body>[] = [];
    const unreadable: string[] = [];
    for (const { messageId: id, receiptHandle: receipt, attributes, body } of Records) {
      try {
        messages.push({
          id,
          receipt,
          receives: Number(attributes.ApproximateReceiveCount),
          body: schema.parse(JSON.parse(body)),
        });
      } catch (error) {
        ports.telemetry.warn('Could not read a message', { messageId: id, error });
        unreadable.push(id);
      }
    }
    const staying = (await work(ports, messages)).map((message) => message.id);
    return { batchItemFailures: [...unreadable, ...staying].map((itemIdentifier) => ({ itemIdentifier })) };
  });
}
