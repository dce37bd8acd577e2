export function chunks<T>(items: readonly T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, i) =>
    items.slice(i * size, (i + 1) * size),
  );
}

/** Calls in flight from one piece of work. The SDK keeps 50 sockets for each service. */
export const PARALLEL = { concurrency: 48 };
