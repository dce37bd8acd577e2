import { CatherdError } from '../../client';

/** The console's own errors have the shape of the plane's. */
export const refusal = (status: number, code: string, message: string): CatherdError =>
  new CatherdError(code, message, { status });
