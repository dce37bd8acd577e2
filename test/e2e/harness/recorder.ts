/** Gives each IAM role a proxy of its own in front of the plane, and writes down what its calls need. */
import { appendFileSync } from 'node:fs';
import { type Server, createServer, request as httpRequest } from 'node:http';
import { Readable, pipeline } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { close, listen } from '../../../lib/local/loopback';
import { type Need, needsOfJson, needsOfS3, serviceOf } from './needs';

export interface Call extends Need {
  /** The role's logical id. */
  role: string;
}

export function createRecorder(file: string) {
  const seen = new Set<string>();
  const servers: Server[] = [];
  const proxies = new Map<string, Promise<string>>();

  function record(role, needs: Need[]) {
    for (const line of needs.map((need) => `${JSON.stringify({ role, ...need })}\n`)) {
      if (!seen.has(line)) appendFileSync(file, line);
      seen.add(line);
    }
  }

  async function forward(role, { awsEndpoint, batchEndpoint }, request, response) {
    const service = serviceOf(request);
    const body = service === 's3' || service === 'unsigned' ? undefined : await buffer(request);
    if (body) record(role, needsOfJson(request, JSON.parse(body.toString())));
    const { method, url: path, headers } = request;
    // The Host header is kept: presigned URLs cover it.
    const upstream = httpRequest(service === 'batch' ? batchEndpoint : awsEndpoint, {
      method,
      path,
      headers,
    });
    upstream.on('response', (reply) => {
      if (service === 's3') record(role, needsOfS3(request, reply.statusCode));
      pipeline(reply, response.writeHead(reply.statusCode, reply.headers), () => undefined);
    });
    upstream.on('error', () => response.destroy());
    pipeline(body ? Readable.from([body]) : request, upstream, () => undefined);
  }

  function startProxy(role, endpoints) {
    const server = createServer({ keepAliveTimeout: 75_000 }, (request, response) => {
      forward(role, endpoints, request, response).catch(() => response.destroy());
    });
    servers.push(server);
    return listen(server);
  }

  return {
    async intercept(role, endpoints) {
      if (!proxies.has(role)) proxies.set(role, startProxy(role, endpoints));
      const url = await proxies.get(role);
      return { awsEndpoint: url, batchEndpoint: url };
    },
    close: () => Promise.all(servers.map(close)),
  };
}
