/** Areas and accuracies with their margins, as the terminal and the console write them. */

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
