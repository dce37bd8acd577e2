/**
 * The API's front door. On the emulator the API lies under a path with `$default` in it, which shells expand,
 * and `/v1` wants some signature, which nothing checks.
 */
import type { RequestListener } from 'node:http';
import { exceptWebPages, relay } from './loopback';

export const gatewayListener = (awsEndpoint: string, apiId: string): RequestListener =>
  exceptWebPages((request, response) => {
    const signature = request.url?.startsWith('/v1/') && { authorization: 'unsigned' };
    // On AWS, `/openeo/{proxy+}` matches `/openeo/`. On the emulator it needs one more character.
    const path = request.url?.replace(/^\/openeo\/(?=$|\?)/, '/openeo');
    relay(request, response, awsEndpoint, {
      path: `/_aws/execute-api/${apiId}/$default${path}`,
      headers: { ...signature, ...request.headers },
    });
  });
