import type { OpenAPIHono } from '@hono/zod-openapi';
import { z } from 'zod';
import {
  doctorSchema,
  newTokenSchema,
  tokenPageSchema,
  tokenRequestSchema,
} from '../../../lib/core/api/schemas';
import { closedObject, parseOrRefuse } from '../../../lib/core/spec/refusal';
import { createToken, listTokens, revokeToken } from '../../../lib/http/tokens';
import { examine } from '../doctor';
import { endpoint } from '../endpoint';
import type { ApiServices } from '../ports';
import { notFound } from '../problems';

export function planeRoutes(app: OpenAPIHono, services: ApiServices): void {
  const { ports } = services;
  endpoint(
    app,
    {
      operationId: 'doctor',
      summary: "Check the plane's health",
      method: 'get',
      path: '/v1/doctor',
      reply: doctorSchema,
    },
    () => examine(services),
  );

  endpoint(
    app,
    {
      operationId: 'createToken',
      summary: 'Create a login for the openEO API',
      method: 'post',
      path: '/v1/tokens',
      body: tokenRequestSchema,
      status: 201,
      reply: newTokenSchema,
    },
    ({ body }) => createToken(ports, parseOrRefuse(tokenRequestSchema, body).name),
  );

  endpoint(
    app,
    {
      operationId: 'listTokens',
      summary: 'List the logins, newest first',
      method: 'get',
      path: '/v1/tokens',
      query: closedObject({ cursor: z.string().optional() }),
      reply: tokenPageSchema,
    },
    ({ query }) => listTokens(ports, query.cursor),
  );

  endpoint(
    app,
    {
      operationId: 'revokeToken',
      summary: 'Revoke a login',
      method: 'delete',
      path: '/v1/tokens/{id}',
      status: 204,
    },
    async ({ id }) => {
      if (!(await revokeToken(ports, id))) notFound('token', id);
    },
  );
}
