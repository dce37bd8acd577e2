import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { z } from 'zod';
import { Attachment } from '../../lib/cli/console/attachment';
import { PLANE_HEADER } from '../../lib/local/batch/server';
import { advertise } from '../../lib/local/registry';

const registry = (process.env.CATHERD_PLANES_DIR = mkdtempSync(path.join(tmpdir(), 'planes-')));
afterAll(() => rmSync(registry, { recursive: true }));

/** Stands in for a plane without a state folder, and answers every request with its name. */
async function launch(id: string) {
  const server = createServer((_, response) =>
    response.writeHead(200, { [PLANE_HEADER]: id, connection: 'close' }).end(JSON.stringify(id)),
  );
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  const url = `http://127.0.0.1:${(server.address() as any).port}`;
  advertise({
    id,
    info: { apiUrl: url, awsEndpoint: url, batchEndpoint: url, openeo: { url, user: '', password: '' } },
  });
  return { url, server, end: () => once(server.close(), 'close') };
}

test('an idle console does not take a plane that ran beside its own for the successor', async () => {
  const own = await launch('own');
  const cli = { options: { onlyReads: true }, host: { interrupted: new AbortController().signal } };
  const attachment = await Attachment.to(cli as any, { url: own.url });
  const ask = () => attachment.request(z.string(), 'GET', '/v1/groups');
  const neighbour = await launch('neighbour');
  // By the second look, the console has the answer to its first.
  for (let looks = 0; looks < 2; looks++) await once(own.server, 'request');
  await own.end();

  await expect(ask()).rejects.toMatchObject({ code: 'PLANE_GONE' });
  const next = await launch('next');
  expect(await ask()).toBe('next');

  await Promise.all([attachment.close(), neighbour.end(), next.end()]);
});
