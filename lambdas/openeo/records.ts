/** An openEO job exists before it is started and can be started again, so it has a record beside ours. */
import { z } from 'zod';
import { timeSchema } from '../../lib/core/records/job';
import { quote } from '../../lib/core/spec/refusal';
import { storedSpecSchema } from '../../lib/core/spec/spec';
import type { Ports } from '../../lib/app/ports';
import { DAY_MS, expiryMs } from '../../lib/app/stores/retention';
import { readRecord } from '../../lib/app/stores/unreadable';
import { HttpError } from '../../lib/http/errors';
import { listRows, sortKey } from '../../lib/http/listing';

export const LEVELS = ['debug', 'info', 'warning', 'error'] as const;

const recordSchema = z.object({
  format: z.literal(1),
  version: z.int(),
  id: z.string(),
  /** The id of the token that made it. */
  owner: z.string(),
  title: z.string().optional(),
  description: z.string().optional(),
  /** As it is shown: without secrets. */
  process: z.unknown(),
  spec: storedSpecSchema,
  assets: z.array(z.string()).readonly().optional(),
  logLevel: z.enum(LEVELS).optional(),
  /** The options that were meant for another back end. */
  ignored: z.array(z.string()).optional(),
  /** Signs the links to its results. */
  linkKey: z.string(),
  createdAtMs: timeSchema,
  starts: z.int(),
  /** Our job of the latest start. */
  jobId: z.string().optional(),
});
export type OpenEoJob = z.infer<typeof recordSchema>;

/** Deleting is a write like any other, so that its version check settles a race with a start. */
const tombstoneSchema = z.object({ format: z.literal(1), version: z.int(), deleted: z.literal(true) });
const rowSchema = z.union([recordSchema, tombstoneSchema]);
const isRecord = (row?: z.infer<typeof rowSchema>): row is OpenEoJob =>
  row !== undefined && !('deleted' in row);

const keyOf = (id: string): string => `openeo#${id}`;
const partitionOf = (owner: string): string => `openeo#${owner}`;

export async function findRecord(ports: Ports, id: string): Promise<OpenEoJob | undefined> {
  if (!/^o[a-z0-9]{20}$/.test(id)) return undefined;
  const row = await readRecord(ports, { schema: rowSchema }, keyOf(id));
  return isRecord(row) ? row : undefined;
}

export function jobNotFound(id: string): never {
  throw new HttpError(404, 'JobNotFound', `The batch job ${quote(id)} does not exist.`);
}

/** Another token's job looks exactly like a missing one. */
export async function ownRecord(ports: Ports, owner: string, id: string): Promise<OpenEoJob> {
  const record = await findRecord(ports, id);
  return record?.owner === owner ? record : jobNotFound(id);
}

/** False where the record has changed since the version before this one. */
export const storeRecord = (ports: Ports, record: OpenEoJob): Promise<boolean> =>
  ports.table.put({
    key: keyOf(record.id),
    body: record,
    schema: rowSchema,
    list: { partition: partitionOf(record.owner), sort: sortKey(record.createdAtMs, record.id) },
    expiresAtMs: expiryMs(ports),
  });

export function buryRecord({ table, clock }: Ports, { id, version }: OpenEoJob): Promise<boolean> {
  const body: z.infer<typeof tombstoneSchema> = { format: 1, version: version + 1, deleted: true };
  return table.put({ key: keyOf(id), body, schema: rowSchema, expiresAtMs: clock.now() + DAY_MS });
}

export async function listRecords(
  ports: Ports,
  owner: string,
  page: { limit: number; cursor?: string },
): Promise<{ records: OpenEoJob[]; cursor?: string }> {
  const { rows, cursor } = await listRows(ports, rowSchema, { ...page, partition: partitionOf(owner) });
  return { records: rows.filter(isRecord), cursor };
}
