/** The areas and accuracies of an assessment, for a terminal. */
import { z } from 'zod';
import { hectaresOf, percent, withMargin } from '../estimate-text';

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

/** From a job's metrics.json, with the heading first. A draw has none. */
export function areaRows(metrics: unknown): string[][] {
  const rows = (metricsSchema.safeParse(metrics).data?.classes ?? []).map((one) => [
    String(one.label),
    withMargin(hectaresOf(one), one.mappedHa),
    withMargin(hectaresOf(one), one.areaHa, one.areaHaMargin),
    withMargin(percent, one.usersAccuracy, one.usersAccuracyMargin),
    withMargin(percent, one.producersAccuracy, one.producersAccuracyMargin),
  ]);
  return rows.length > 0 ? [['CLASS', 'MAPPED HA', 'ESTIMATED HA', "USER'S %", "PRODUCER'S %"], ...rows] : [];
}
