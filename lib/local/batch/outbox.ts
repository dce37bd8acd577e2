/** Sends items in order and in batches, one call at a time. What arrives during a call goes into the next. */
export class Outbox<T> {
  private readonly items: T[] = [];
  private sending?: Promise<void>;

  /** `send` must not reject. */
  constructor(
    private readonly batchSize: number,
    private readonly send: (items: T[]) => Promise<void>,
  ) {}

  add(item: T): void {
    this.items.push(item);
    this.sending ??= this.drain();
  }

  get isFull(): boolean {
    return this.items.length >= this.batchSize;
  }

  async flush(): Promise<void> {
    await this.sending;
  }

  private async drain(): Promise<void> {
    // Lets what is added in the same turn share the first call.
    await new Promise(setImmediate);
    while (this.items.length > 0) await this.send(this.items.splice(0, this.batchSize));
    this.sending = undefined;
  }
}
