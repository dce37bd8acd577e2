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

const MAX_DECIMALS = 6;

/** With the decimals that give `like` so many significant digits, and never fewer than whole hectares. */
function hectaresLike(like: number, digits: number): (value: number) => string {
  const wanted = like > 0 ? digits - 1 - Math.floor(Math.log10(like)) : 0;
  const decimals = Math.min(Math.max(wanted, 0), MAX_DECIMALS);
  return (value) =>
    value.toLocaleString('en-US', { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
}

export const hectares = (value: number): string => hectaresLike(value, 3)(value);

/** For all of a class's areas, which are as exact as its margin. The report's twin is in results/charts.py. */
export const hectaresOf = ({ areaHaMargin }: { areaHaMargin: number | null }): typeof hectares =>
  areaHaMargin ? hectaresLike(areaHaMargin, 2) : hectares;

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
    withMargin(hectaresOf(one), one.mappedHa),
    withMargin(hectaresOf(one), one.areaHa, one.areaHaMargin),
    withMargin(percent, one.usersAccuracy, one.usersAccuracyMargin),
    withMargin(percent, one.producersAccuracy, one.producersAccuracyMargin),
  ]);
  return rows.length > 0 ? [['CLASS', 'MAPPED HA', 'ESTIMATED HA', "USER'S %", "PRODUCER'S %"], ...rows] : [];
}
