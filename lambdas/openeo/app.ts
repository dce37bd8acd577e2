import { Hono } from 'hono';
import { cors } from 'hono/cors';
import { PREFIX } from '../../lib/core/bucket/layout';
import { readBody } from '../../lib/http/body';
import { callerOf, logIn } from './auth';
import { compile } from './compile';
import { capabilities, CONFORMANCE, FILE_FORMATS, processingParameters, wellKnown } from './discovery';
import { expectedError, respondTo } from './errors';
import { jobRoutes, resultRoutes } from './job-routes';
import { describeProcesses } from './processes';
import { MOUNT, type OpenEoServices } from './services';

const WELL_KNOWN = '/.well-known/openeo';

function validate({ ports, caps }: OpenEoServices, process: unknown): object[] {
  try {
    compile(process, undefined, { config: ports.config, caps, folder: PREFIX.uploads });
    return [];
  } catch (error) {
    const expected = expectedError(error);
    if (expected) return [expected];
    throw error;
  }
}

export function openEoApp(services: OpenEoServices): Hono {
  const { ports, baseUrl } = services;
  const api = new Hono();
  api.get('/', (c) => c.json(capabilities(baseUrl(c), api.routes)));
  api.get('/conformance', (c) => c.json({ conformsTo: CONFORMANCE }));
  api.get('/collections', (c) => c.json({ collections: [], links: [] }));
  api.get('/file_formats', (c) => c.json(FILE_FORMATS));
  api.get('/processes', (c) => c.json({ processes: describeProcesses(), links: [] }));
  api.get('/processing_parameters', (c) => c.json(processingParameters()));
  api.get('/credentials/basic', async (c) => c.json(await logIn(ports, c.req.header('authorization'))));
  api.get('/me', async (c) => {
    const { user, name } = await callerOf(ports, c.req.header('authorization'));
    return c.json({ user_id: user, name });
  });
  api.post('/validation', async (c) => {
    await callerOf(ports, c.req.header('authorization'));
    return c.json({ errors: validate(services, await readBody(c.req)) });
  });
  jobRoutes(api, services);
  resultRoutes(api, services);

  const app = new Hono({ strict: false });
  // The openEO Web Editor runs in a browser. No cookie is involved, so any origin may ask.
  app.use(cors({ exposeHeaders: ['Location', 'OpenEO-Identifier', 'OpenEO-Costs', 'Link'] }));
  app.on('GET', [WELL_KNOWN, MOUNT + WELL_KNOWN], (c) => c.json(wellKnown(baseUrl(c))));
  app.route(MOUNT, api);
  app.notFound((c) =>
    c.json({ code: 'NotFound', message: 'This service has no such endpoint. GET / lists them.' }, 404),
  );
  app.onError((error, c) => respondTo(error, c, ports.telemetry));
  return app;
}
