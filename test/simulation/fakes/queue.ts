/** An SQS queue with Lambda's event source mapping on it. */
import type { Message } from '../../../lib/app/ports';
import { QUEUE_CONCURRENCY, QUEUE_VISIBILITY_SECONDS } from '../../../lib/core/deployment/functions';
import type { Network } from '../wire';

/** With a batching window, this many pollers each fill a batch of their own. */
const POLLERS = 5;
const POLL_MS = 200;

interface Entry<Body> {
  readonly id: string;
  readonly body: Body;
  receives: number;
  visibleAtMs: number;
}

export interface Mapping<Body> {
  readonly batchSize: number;
  readonly windowSeconds: number;
  readonly maxReceives: number;
  /** Resolves to the messages that stay, or to undefined where the invocation failed. */
  readonly invoke: (messages: Message<Body>[]) => Promise<Message<Body>[] | undefined>;
}

export class FakeQueue<Body> {
  readonly deadLetters: Body[] = [];
  private readonly entries = new Map<string, Entry<Body>>();
  private readonly visible = new Fifo<Entry<Body>>();
  /** Those that are in flight, by the second in which they come back. */
  private readonly hidden = new Map<number, Entry<Body>[]>();
  private readonly idlePollers: (() => void)[] = [];
  private readonly awaitingInstance: (() => void)[] = [];
  private instances = 0;
  private serials = 0;

  constructor(private readonly network: Network) {}

  get depth(): number {
    return this.entries.size;
  }

  send(body: Body): void {
    this.network.count('sqs:SendMessage');
    this.add(body);
    if (this.network.fault('duplicate'))
      this.network.time.spawn(() => this.add(body), this.network.chance.between(0, 120_000));
  }

  receive(count: number, maxReceives = Infinity): Message<Body>[] {
    const messages: Message<Body>[] = [];
    while (messages.length < count && this.visible.size > 0) {
      const entry = this.visible.shift();
      if (!this.entries.has(entry.id)) continue;
      if (entry.receives >= maxReceives) {
        this.entries.delete(entry.id);
        this.deadLetters.push(entry.body);
        continue;
      }
      entry.receives += 1;
      this.hide(entry, QUEUE_VISIBILITY_SECONDS);
      messages.push({
        id: entry.id,
        receipt: `${entry.id}/${entry.receives}`,
        receives: entry.receives,
        body: entry.body,
      });
    }
    this.network.count('sqs:ReceiveMessage', Math.ceil(messages.length / 10));
    return messages;
  }

  postpone(receipt: string, seconds: number): void {
    const [id = '', receives] = receipt.split('/');
    const entry = this.entries.get(id);
    if (entry && entry.receives === Number(receives) && entry.visibleAtMs > 0) this.hide(entry, seconds);
  }

  map(mapping: Mapping<Body>): void {
    const pollers = mapping.windowSeconds > 0 ? POLLERS : QUEUE_CONCURRENCY;
    for (let i = 0; i < pollers; i++) this.network.time.spawn(() => this.poll(mapping));
  }

  private async poll({ batchSize, windowSeconds, maxReceives, invoke }: Mapping<Body>): Promise<never> {
    const { time } = this.network;
    for (;;) {
      while (this.visible.size === 0) await new Promise<void>((wake) => this.idlePollers.push(wake));
      await time.sleep(10);
      const endMs = time.nowMs + windowSeconds * 1000;
      const share = () =>
        windowSeconds > 0 ? Math.max(10, Math.ceil(this.visible.size / POLLERS)) : batchSize;
      const batch = this.receive(Math.min(batchSize, share()), maxReceives);
      while (batch.length > 0 && batch.length < batchSize && time.nowMs < endMs) {
        await time.sleep(POLL_MS);
        batch.push(...this.receive(Math.min(batchSize - batch.length, share()), maxReceives));
      }
      if (batch.length === 0) continue;

      while (this.instances >= QUEUE_CONCURRENCY)
        await new Promise<void>((wake) => this.awaitingInstance.push(wake));
      this.instances += 1;
      const staying = new Set((await invoke(batch)) ?? batch);
      this.instances -= 1;
      this.awaitingInstance.shift()?.();
      for (const message of batch) if (!staying.has(message)) this.entries.delete(message.id);
      this.network.count('sqs:DeleteMessageBatch', Math.ceil((batch.length - staying.size) / 10));
    }
  }

  private add(body: Body): void {
    const entry = { id: String(++this.serials), body, receives: 0, visibleAtMs: 0 };
    this.entries.set(entry.id, entry);
    this.show(entry);
  }

  private show(entry: Entry<Body>): void {
    entry.visibleAtMs = 0;
    this.visible.push(entry);
    this.idlePollers.shift()?.();
  }

  private hide(entry: Entry<Body>, seconds: number): void {
    const { time } = this.network;
    const atMs = (entry.visibleAtMs = Math.ceil(time.nowMs / 1000 + seconds) * 1000);
    if (!this.hidden.has(atMs)) {
      this.hidden.set(atMs, []);
      time.spawn(() => {
        for (const one of this.hidden.get(atMs)!)
          if (one.visibleAtMs === atMs && this.entries.has(one.id)) this.show(one);
        this.hidden.delete(atMs);
      }, atMs - time.nowMs);
    }
    this.hidden.get(atMs)!.push(entry);
  }
}

/** `Array.shift` is too slow for a hundred thousand entries. */
class Fifo<T> {
  private front: T[] = [];
  private back: T[] = [];

  get size(): number {
    return this.front.length + this.back.length;
  }

  push(item: T): void {
    this.back.push(item);
  }

  shift(): T {
    if (this.front.length === 0) [this.front, this.back] = [this.back.reverse(), []];
    return this.front.pop()!;
  }
}
