/** A small, stable hash (FNV-1a), for spreading keys and delays. Not for secrets. */
export function spread(text: string, buckets: number): number {
  let hash = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  return (hash >>> 8) % buckets;
}
