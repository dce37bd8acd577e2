/** What the console's page may ask for: the plane's routes for jobs, groups and health, and help with a spec's text. */
import type { IncomingMessage } from 'node:http';
import { stringify } from 'yaml';
import { z } from 'zod';
import { pathOf, type Transport } from '../../client/core/transport';
import { jobViewSchema, MAX_BODY_BYTES, resultsSchema } from '../../core/api/schemas';
import { HIDDEN } from '../../core/diagnosis/redact';
import { checkLocations } from '../../core/spec/admission';
import { checkReferences } from '../../core/spec/references';
import { complaintLine, Refusal } from '../../core/spec/refusal';
import { parseSpec } from '../../core/spec/spec';
import { parseYaml } from '../input/yaml';
import { UsageError } from '../process/failure';
import type { FileLinks } from './file-links';
import { refusal } from './refusal';

/** Logins and uploads are left out: the console has no use for them. */
const RELAYED = {
  GET: /^\/v1\/(doctor|chains\/[\w-]+|jobs(\/[\w-]+(\/(logs|results|parts))?)?|groups(\/[\w-]+(\/leaderboard)?)?)$/,
  POST: /^\/v1\/(jobs|(jobs|groups)\/[\w-]+\/(cancel|rerun))$/,
};

async function bodyOf(request: IncomingMessage): Promise<unknown> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of request as AsyncIterable<Buffer>)
    if ((bytes += chunk.length) <= MAX_BODY_BYTES) chunks.push(chunk);
  if (bytes > MAX_BODY_BYTES) throw refusal(413, 'TOO_LARGE', `A body may have ${MAX_BODY_BYTES} bytes.`);
  try {
    return bytes === 0 ? undefined : JSON.parse(Buffer.concat(chunks).toString());
  } catch {
    throw refusal(400, 'BAD_REQUEST', 'The body is not JSON.');
  }
}

/** The plane shows no secret, so a spec that was copied from it has gaps. */
function hiddenFieldsOf(value: unknown, path: PropertyKey[] = []): string[] {
  if (typeof value === 'string') return value.includes(HIDDEN) ? [z.core.toDotPath(path)] : [];
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, inner]) =>
    hiddenFieldsOf(inner, [...path, Array.isArray(value) ? Number(key) : key]),
  );
}

/** By the rules of a spec file. Gives the spec only where there is no problem. */
function checkDraft(text: string): { spec?: unknown; problems: string[] } {
  try {
    const given = parseYaml(text, 'The spec');
    const spec = parseSpec(given);
    checkReferences(spec);
    checkLocations(spec);
    const problems = hiddenFieldsOf(given).map(
      (field) => `${field}: replace ${HIDDEN} with the real value, which is never shown`,
    );
    return problems.length > 0 ? { problems } : { spec: given, problems };
  } catch (error) {
    if (error instanceof UsageError) return { problems: [error.message] };
    if (!(error instanceof Refusal)) throw error;
    return { problems: error.complaints.map(complaintLine) };
  }
}

export interface Backend {
  readonly transport: Pick<Transport, 'request'>;
  /** What only the command that serves the console can answer, by method and path. */
  readonly ownRoutes?: Readonly<Record<string, () => Promise<unknown>>>;
  readonly links: FileLinks;
}

export async function answerCall(
  request: IncomingMessage,
  url: URL,
  { transport, ownRoutes, links }: Backend,
): Promise<unknown> {
  const { method } = request;
  const path = url.pathname.slice('/api'.length);
  const body = await bodyOf(request);
  const ownRoute = ownRoutes?.[`${method} ${path}`];
  if (ownRoute) return ownRoute();
  if (method === 'POST' && path === '/drafts/check') return checkDraft(typeof body === 'string' ? body : '');
  const [, draftOf] = /^\/drafts\/([\w-]+)$/.exec(path) ?? [];
  if (method === 'GET' && draftOf) {
    const { spec } = await transport.request(jobViewSchema, 'GET', pathOf('jobs', draftOf));
    return stringify(spec, { lineWidth: 0 });
  }

  if ((method !== 'GET' && method !== 'POST') || !RELAYED[method].test(path))
    throw refusal(404, 'NOT_FOUND', 'There is no such job, group or route.');
  const query = Object.fromEntries(
    [...url.searchParams.keys()].map((name) => [name, url.searchParams.getAll(name)]),
  );
  const idempotencyKey = request.headers['idempotency-key']?.toString();
  const [, jobId] = /^\/v1\/jobs\/([\w-]+)\/results$/.exec(path) ?? [];
  if (!jobId) return transport.request(z.unknown(), method, path, { query, body, idempotencyKey });
  const results = await transport.request(resultsSchema, method, path, { query });
  const files = results.files.map((file) => ({ ...file, url: links.linkTo(jobId, results.attempt, file) }));
  return { ...results, files };
}
