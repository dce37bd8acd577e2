/** Local mode cannot run here, for a reason that the message gives in full. */
export class LocalError extends Error {
  override readonly name = 'LocalError';
}
