import { OpenAPIHono } from '@hono/zod-openapi';
import { methodNotAllowed } from 'hono/method-not-allowed';
import { MAX_BODY_BYTES, MAX_BODY_DEPTH } from '../../lib/core/api/schemas';
import { MAX_SPEC_BYTES, MAX_SPEC_DEPTH } from '../../lib/core/spec/spec';
import { version } from '../../package.json';
import type { ApiServices } from './ports';
import { problem, problemFor } from './problems';
import { chainRoutes } from './routes/chains';
import { fileRoutes } from './routes/files';
import { groupChangeRoutes, groupReadRoutes } from './routes/groups';
import { jobRoutes } from './routes/jobs';
import { nameRoutes } from './routes/names';
import { partRoutes } from './routes/parts';
import { planeRoutes } from './routes/plane';

const DESCRIPTION =
  `A body may have ${MAX_BODY_BYTES} bytes and ${MAX_BODY_DEPTH} levels; ` +
  `one job spec, ${MAX_SPEC_BYTES} bytes and ${MAX_SPEC_DEPTH} levels.`;

export function apiApp(services: ApiServices): OpenAPIHono {
  const app = new OpenAPIHono();
  app.use(
    methodNotAllowed({
      app,
      onMethodNotAllowed(_, methods) {
        const response = problem(405, 'METHOD_NOT_ALLOWED', `This route takes ${methods.join(', ')}.`);
        response.headers.set('allow', methods.join(', '));
        return response;
      },
    }),
  );
  for (const addRoutes of [
    jobRoutes,
    fileRoutes,
    partRoutes,
    groupChangeRoutes,
    groupReadRoutes,
    chainRoutes,
    nameRoutes,
    planeRoutes,
  ])
    addRoutes(app, services);

  app.openAPIRegistry.registerComponent('securitySchemes', 'sigv4', {
    type: 'apiKey',
    in: 'header',
    name: 'Authorization',
    description: 'AWS Signature Version 4, for the service execute-api.',
  });
  app.doc31('/v1/openapi.json', {
    openapi: '3.1.0',
    info: { title: 'catherd', version, description: DESCRIPTION },
    security: [{ sigv4: [] }],
  });
  app.notFound(() => problem(404, 'NOT_FOUND', 'There is no such route. GET /v1/openapi.json lists them.'));
  app.onError((error, { req }) => problemFor(error, services.ports.telemetry, req.path));
  return app;
}
