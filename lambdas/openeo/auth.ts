/** openEO's basic authentication. The access token holds the login, so it never expires while a client polls. */
import type { Token } from '../../lib/core/api/schemas';
import type { Ports } from '../../lib/app/ports';
import { HttpError } from '../../lib/http/errors';
import { authenticate } from '../../lib/http/tokens';

function credentialsIn(header: string | undefined, scheme: string): string {
  if (!header) throw new HttpError(401, 'AuthenticationRequired', 'Log in first, with basic authentication.');
  if (header.toLowerCase().startsWith(scheme.toLowerCase())) return header.slice(scheme.length);
  throw new HttpError(
    403,
    'AuthenticationSchemeInvalid',
    `The Authorization header must start with "${scheme}".`,
  );
}

export async function logIn(ports: Ports, header?: string): Promise<{ access_token: string }> {
  const pair = Buffer.from(credentialsIn(header, 'Basic '), 'base64').toString();
  const [, user = '', password = ''] = /^([^:]*):(.*)$/.exec(pair) ?? [];
  if (await authenticate(ports, user, password)) return { access_token: `${user}.${password}` };
  throw new HttpError(403, 'CredentialsInvalid', 'The user or the password is wrong.');
}

export async function callerOf(ports: Ports, header?: string): Promise<Token> {
  const [, user = '', password = ''] = /^([^.]*)\.(.*)$/.exec(credentialsIn(header, 'Bearer basic//')) ?? [];
  const token = await authenticate(ports, user, password);
  if (token) return token;
  throw new HttpError(403, 'TokenInvalid', 'The access token is wrong, or has been revoked.');
}
