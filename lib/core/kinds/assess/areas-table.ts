/** The areas and accuracies of an assessment, as text. */
import { z } from 'zod';

const figure = z.number().nullable();

const metricsSchema = z.object({
  classes: z.array(
    z.object({
      label: z.union([z.string(), z.number(), z.boolean()]),
      mappedHa: figure,
      areaHa: figure,
      areaHaMargin: figure,
      usersAccuracy: figure,
      usersAccuracyMargin: figure,
      producersAccuracy: figure,
      producersAccuracyMargin: figure,
    }),
  ),
});

export const hectares = (value: number): string =>
  value.toLocaleString('en-US', value < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });
export const percent = (share: number): string => (100 * share).toFixed(1);

export function withMargin(
  shown: (value: number) => string,
  value: number | null,
  margin?: number | null,
): string {
  if (value === null) return '-';
  return margin ? `${shown(value)} ± ${shown(margin)}` : shown(value);
}

/** From a job's metrics.json, with the heading first. A draw has none. */
export function areaRows(metrics: unknown): string[][] {
  const rows = (metricsSchema.safeParse(metrics).data?.classes ?? []).map((one) => [
    String(one.label),
    withMargin(hectares, one.mappedHa),
    withMargin(hectares, one.areaHa, one.areaHaMargin),
    withMargin(percent, one.usersAccuracy, one.usersAccuracyMargin),
    withMargin(percent, one.producersAccuracy, one.producersAccuracyMargin),
  ]);
  return rows.length > 0 ? [['CLASS', 'MAPPED HA', 'ESTIMATED HA', "USER'S %", "PRODUCER'S %"], ...rows] : [];
}
