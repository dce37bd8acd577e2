import type { Context } from 'hono';
import { z } from 'zod';
import type { Services } from '../http/ports';
import type { Caps } from './guards';

export const MOUNT = '/openeo';

export interface OpenEoServices extends Services {
  readonly caps: Caps;
  /** The absolute URL of the openEO API, as this request's sender reaches it. */
  readonly baseUrl: (context: Context) => string;
}

const gatewaySchema = z.object({ requestContext: z.object({ apiId: z.string() }) });

/**
 * A proxy or a mapped domain strips its prefix before the function sees the path, so it has to be told:
 * `apiUrl` is then the API's public address, in which `{apiId}` stands for its id.
 */
export const baseUrlFrom =
  (apiUrl?: string): OpenEoServices['baseUrl'] =>
  (context) => {
    const apiId = gatewaySchema.safeParse(context.env).data?.requestContext.apiId ?? '';
    const root = apiUrl?.replace('{apiId}', apiId).replace(/\/$/, '') ?? new URL(context.req.url).origin;
    return root + MOUNT;
  };
