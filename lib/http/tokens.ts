/** The credentials of openEO users. `/v1` makes and revokes them; the openEO API checks them. */
import { randomBytes, timingSafeEqual } from 'node:crypto';
import { z } from 'zod';
import type { NewToken, Token, TokenPage } from '../core/api/schemas';
import { timeSchema } from '../core/records/job';
import { isoTime } from '../core/api/view';
import { sha256 } from '../app/digest';
import type { Ports } from '../app/ports';
import { readRecord } from '../app/stores/unreadable';
import { listRows, sortKey } from './listing';

const PARTITION = 'tokens';
const PAGE_TOKENS = 100;

const recordSchema = z.object({
  format: z.literal(1),
  version: z.int(),
  id: z.string(),
  name: z.string(),
  /** A fast hash is enough for 256 random bits. */
  passwordSha256: z.string(),
  createdAtMs: timeSchema,
});
type TokenRecord = z.infer<typeof recordSchema>;

const keyOf = (id: string): string => `token#${id}`;
const view = ({ id, name, createdAtMs }: TokenRecord): Token => ({
  id,
  name,
  user: id,
  createdAt: isoTime(createdAtMs),
});

export const sameSecret = (a: string, b: string): boolean =>
  timingSafeEqual(Buffer.from(sha256(a)), Buffer.from(sha256(b)));

async function load(ports: Ports, id: string): Promise<TokenRecord | undefined> {
  if (!/^t[a-z0-9]{20}$/.test(id)) return undefined;
  return readRecord(ports, { schema: recordSchema }, keyOf(id));
}

export async function createToken({ table, clock }: Ports, name: string): Promise<NewToken> {
  // In hex, a password never starts with the dash of a command-line option.
  const password = randomBytes(32).toString('hex');
  const [id, createdAtMs] = [`t${clock.uniqueId()}`, clock.now()];
  const body: TokenRecord = {
    format: 1,
    version: 1,
    id,
    name,
    passwordSha256: sha256(password),
    createdAtMs,
  };
  // The id is new, so a failed version check can only have met this very write.
  await table.put({
    key: keyOf(id),
    body,
    schema: recordSchema,
    list: { partition: PARTITION, sort: sortKey(createdAtMs, id) },
  });
  return { ...view(body), password };
}

export async function listTokens(ports: Ports, cursor?: string): Promise<TokenPage> {
  const page = await listRows(ports, recordSchema, { partition: PARTITION, limit: PAGE_TOKENS, cursor });
  return { tokens: page.rows.map(view), cursor: page.cursor };
}

export const tokenExists = async (ports: Ports, id: string): Promise<boolean> =>
  (await load(ports, id)) !== undefined;

/** False where there is no such token. */
export async function revokeToken(ports: Ports, id: string): Promise<boolean> {
  if (!(await tokenExists(ports, id))) return false;
  await ports.table.remove(keyOf(id));
  return true;
}

export async function authenticate(ports: Ports, user: string, password: string): Promise<Token | undefined> {
  const record = await load(ports, user);
  return record && sameSecret(record.passwordSha256, sha256(password)) ? view(record) : undefined;
}
