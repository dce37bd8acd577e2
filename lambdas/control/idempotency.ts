import { createHash } from 'node:crypto';
import { refuse } from '../../lib/core/refusal';
import type { Plane } from './ports';

const sha256 = (text: string): string => createHash('sha256').update(text).digest('hex');

const sortKeys = (_key: string, value: unknown): unknown =>
  typeof value === 'object' && value !== null && !Array.isArray(value)
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
    : value;

/** With a key, the id follows from it, so the record's own conditional write makes a repeat harmless. */
export function identify(
  plane: Plane,
  kind: 'j' | 'g',
  idempotencyKey: string | undefined,
  request: unknown,
): { id: string; fingerprint?: string } {
  if (idempotencyKey === undefined) return { id: kind + plane.clock.uniqueId() };
  const digits = BigInt(`0x${sha256(idempotencyKey)}`).toString(36);
  return {
    id: kind + digits.slice(-20),
    fingerprint: sha256(JSON.stringify(request, sortKeys)).slice(0, 32),
  };
}

export function assertSameRequest<Stored extends { id: string; fingerprint?: string }>(
  earlier: Stored,
  fingerprint: string | undefined,
): Stored {
  if (earlier.fingerprint === fingerprint) return earlier;
  return refuse('Idempotency-Key', `was used for ${earlier.id}, with another body`, 'IDEMPOTENCY_MISMATCH');
}
