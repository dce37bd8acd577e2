/** The parameters of the model that a search delivered. The spec has only those that it started from. */
import { z } from 'zod';

const params = z.record(z.string(), z.unknown());

const metricsSchema = z.object({
  search: z.object({
    params,
    best: z.int().nullish(),
    trials: z.array(z.object({ trial: z.int(), params })),
  }),
});

/** From a job's metrics.json. Where the spec's own trial won, only that trial says what CatBoost chose for it. */
export function tunedParams(metrics: unknown): Record<string, unknown> | undefined {
  const search = metricsSchema.safeParse(metrics).data?.search;
  if (!search) return undefined;
  const best = search.trials.find(({ trial }) => trial === search.best);
  const tried = Object.entries(best?.params ?? {}).filter(([, value]) => value !== null);
  return { ...Object.fromEntries(tried), ...search.params };
}
