import { CatherdClient } from '../client';
import type { Transport } from '../client/core/transport';
import { signedTransport } from '../client/node/http';
import type { Secrets } from '../local/secrets';
import { Screen, type Tone } from './process/screen';
import { type Host, READER_LEFT } from './process/host';
import { findTarget, type Need, type Target, type TargetOptions } from './target';

export interface CommonOptions extends TargetOptions {
  readonly json?: boolean;
}

export interface Connection {
  readonly client: CatherdClient;
  /** For the routes that the public client leaves out. */
  readonly transport: Transport;
  readonly target: Target;
}

export const shellWord = (word: string): string =>
  /^[\w./:@=-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;

/** What each command is given: its terminal, and its way to a plane. */
export class Cli {
  readonly screen: Screen;
  private target?: Target;
  private givenSecrets?: Promise<Secrets>;

  constructor(
    readonly host: Host,
    readonly options: CommonOptions,
  ) {
    this.screen = new Screen(host);
  }

  /** Calls end at the first Ctrl-C, unless they are given another signal. */
  async connect(signal = this.host.interrupted): Promise<Connection> {
    this.target ??= await findTarget(this, 'records');
    const options = { url: this.target.url, signal };
    return { client: new CatherdClient(options), transport: signedTransport(options), target: this.target };
  }

  /** As `connect`, but with `--local` and no local plane running, starts one that ends with the command. */
  connectOrStart(): Promise<Connection> {
    return this.connectFor('new work');
  }

  /** After `connect`: a plane that it started on a state folder gives way to one that also runs the jobs there. */
  async connectToFollow(): Promise<Connection> {
    if (this.ownsPlane) {
      await this.close();
      this.target = undefined;
    }
    return this.connectFor('progress');
  }

  private async connectFor(need: Need): Promise<Connection> {
    this.target ??= await findTarget(this, need);
    return this.connect();
  }

  /** For a local plane. The file is read once, since it may be a pipe. */
  secrets(): Promise<Secrets> {
    const path = this.options.secrets ?? (this.host.env.CATHERD_SECRETS || undefined);
    if (path === undefined) return Promise.resolve({});
    return (this.givenSecrets ??= import('./input/secrets').then(({ readSecrets }) =>
      readSecrets(path, this.host),
    ));
  }

  get ownsPlane(): boolean {
    return this.target?.isOwn === true;
  }

  /** Whether the plane's jobs and results are gone once the command ends. */
  get endsWithCommand(): boolean {
    return this.ownsPlane && this.target?.state === undefined;
  }

  /** The command's result: the document with `--json`, else the lines. */
  report(document: unknown, lines: readonly string[]): void {
    if (this.options.json) this.screen.printJson(document);
    else for (const line of lines) this.screen.print(line);
  }

  /** As `report`, for a list that arrives bit by bit. In the document it stands under `key`. */
  async reportEach<T>(key: string, items: AsyncIterable<T>, lineOf: (item: T) => string): Promise<void> {
    if (this.options.json) await this.screen.printJsonList(key, items);
    else for await (const item of items) this.screen.print(lineOf(item));
  }

  /** For a command that does nothing but print: if the reader leaves early, as `head` does, its work is done. */
  async whileRead(printing: Promise<void>): Promise<void> {
    await printing.catch((error: unknown) => {
      if (this.host.abandoned.reason !== READER_LEFT) throw error;
    });
  }

  note(text: string, tone?: Tone): void {
    this.screen.note(text, tone);
  }

  /** Suggests commands for this plane, ready to paste. A plane that ends with the command has no next step. */
  suggest(...commands: string[]): void {
    if (this.endsWithCommand) return;
    const { url, local, stack, state, secrets } = this.options;
    const flags = url ? ['--url', url] : local ? ['--local'] : stack ? ['--stack', stack] : [];
    if (state) flags.push('--state', state);
    if (state && secrets) flags.push('--secrets', secrets);
    for (const command of commands)
      this.note(['  catherd', command, ...flags.map(shellWord)].join(' '), 'faint');
  }

  async close(): Promise<void> {
    this.screen.clear();
    await this.target?.leave?.();
  }
}
