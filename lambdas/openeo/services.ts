import type { Context } from 'hono';
import type { Services } from '../../lib/http/ports';
import type { Caps } from './guards';

export const MOUNT = '/openeo';

export interface OpenEoServices extends Services {
  readonly caps: Caps;
  /** The absolute URL of the openEO API, as this request's sender reaches it. */
  readonly baseUrl: (context: Context) => string;
}

/** Behind a proxy or a path mapping, a request does not show the API's public URL. `apiUrl` is then that. */
export const baseUrlFrom =
  (apiUrl?: string): OpenEoServices['baseUrl'] =>
  (context) =>
    (apiUrl?.replace(/\/$/, '') ?? new URL(context.req.url).origin) + MOUNT;
