/** Reads the top-level members of a JSON object from a stream, holding one small member in memory at a time. */

const [QUOTE, BACKSLASH, COMMA, OPEN_BRACE, CLOSE_BRACE, OPEN_BRACKET, CLOSE_BRACKET] =
  Buffer.from('"\\,{}[]');
/** White space, and the byte order mark that Windows tools put first. */
const BLANK = new Set(Buffer.from(' \t\r\n\uFEFF'));

export interface Member {
  /** `"name": value`, as it was written. */
  readonly text: string;
  /** False where the member is too long, and `text` is only its beginning. */
  readonly whole: boolean;
}

/**
 * Only strings and brackets are followed, so the values need not be valid JSON. That lets the caller keep the
 * good members of a file that `JSON.parse` would refuse whole, or could not hold.
 */
export class MemberScanner {
  state: 'before' | 'inside' | 'closed' | 'notAnObject' = 'before';
  private readonly member: Buffer;
  private length = 0;
  private depth = 0;
  private inString = false;
  private escaped = false;

  constructor(maxMemberBytes: number) {
    this.member = Buffer.alloc(maxMemberBytes);
  }

  /** Yields the members that end in this chunk. */
  *scan(chunk: Uint8Array): Generator<Member> {
    for (let i = 0; i < chunk.length; i++) {
      const byte = chunk[i] ?? 0;
      if (this.state === 'before') {
        if (!BLANK.has(byte)) this.state = byte === OPEN_BRACE ? 'inside' : 'notAnObject';
      } else if (this.state !== 'inside') {
        return;
      } else if (this.endsMember(byte)) {
        if (byte === CLOSE_BRACE) this.state = 'closed';
        const text = this.member.toString('utf8', 0, this.length).trim();
        const whole = this.length <= this.member.length;
        this.length = 0;
        yield { text, whole };
      } else {
        if (this.length < this.member.length) this.member[this.length] = byte;
        this.length += 1;
      }
    }
  }

  private endsMember(byte: number): boolean {
    if (this.escaped) this.escaped = false;
    else if (byte === QUOTE) this.inString = !this.inString;
    else if (this.inString) this.escaped = byte === BACKSLASH;
    else if (this.depth === 0 && (byte === COMMA || byte === CLOSE_BRACE)) return true;
    else if (byte === OPEN_BRACE || byte === OPEN_BRACKET) this.depth += 1;
    else if (byte === CLOSE_BRACE || byte === CLOSE_BRACKET) this.depth -= 1;
    return false;
  }
}
