import { z } from 'zod';
import { newTokenSchema, type Token, tokenPageSchema } from '../../core/api/schemas';
import type { Cli } from '../context';
import { table } from '../output/format';

export async function createToken(cli: Cli, name: string): Promise<void> {
  const { transport } = await cli.connect();
  const token = await transport.request(newTokenSchema, 'POST', '/v1/tokens', { body: { name } });
  const url = `${transport.options.url.replace(/\/+$/, '')}/openeo`;
  cli.report(
    { ...token, url },
    table([
      ['URL', url],
      ['User', token.user],
      ['Password', token.password],
    ]),
  );
  cli.note('Keep the password now: only its hash is stored.');
}

export async function listTokens(cli: Cli): Promise<void> {
  const { transport } = await cli.connect();
  const tokens: Token[] = [];
  for await (const page of transport.pages(tokenPageSchema, '/v1/tokens')) tokens.push(...page.tokens);
  const rows = tokens.map(({ id, createdAt, name }) => [id, createdAt, name]);
  cli.report({ tokens }, rows.length > 0 ? table([['ID', 'CREATED', 'NAME'], ...rows]) : ['No tokens.']);
}

export async function revokeToken(cli: Cli, id: string): Promise<void> {
  const { transport } = await cli.connect();
  await transport.request(z.undefined(), 'DELETE', `/v1/tokens/${encodeURIComponent(id)}`);
  cli.report({ id, revoked: true }, [`Revoked ${id}. Its jobs run on, but it can no longer see them.`]);
}
