/** A call that the plane refused, or that did not get through. */
export class CatherdError extends Error {
  override readonly name = 'CatherdError';
  /** The HTTP status, if there was an answer. */
  readonly status?: number;
  /** What is wrong with a refused request, by field. */
  readonly errors: readonly { field: string; message: string }[];

  /**
   * @param code The API's code, such as `BAD_SPEC`, or one of the client's own: `BAD_OPTIONS`,
   * `NO_CREDENTIALS`, `FORBIDDEN`, `UNREACHABLE`, `BAD_REPLY`, `TRANSFER_FAILED`.
   */
  constructor(
    readonly code: string,
    message: string,
    details: { status?: number; errors?: CatherdError['errors']; cause?: unknown } = {},
  ) {
    super(message, 'cause' in details ? { cause: details.cause } : undefined);
    this.status = details.status;
    this.errors = details.errors ?? [];
  }
}
