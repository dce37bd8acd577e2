import type { OpenAPIHono } from '@hono/zod-openapi';
import { z } from 'zod';
import { doctorSchema, newTokenSchema, tokenPageSchema, tokenRequestSchema } from '../../../lib/core/api';
import { closedObject, parseOrRefuse } from '../../../lib/core/refusal';
import { createToken, listTokens, revokeToken } from '../../http/tokens';
import { examine } from '../doctor';
import { endpoint } from '../endpoint';
import type { ApiServices } from '../ports';
import { notFound } from '../problems';

export function planeRoutes(app: OpenAPIHono, services: ApiServices): void {
  const { plane } = services;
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
    ({ body }) => createToken(plane, parseOrRefuse(tokenRequestSchema, body).name),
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
    ({ query }) => listTokens(plane, query.cursor),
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
      if (!(await revokeToken(plane, id))) notFound('token', id);
    },
  );
}
