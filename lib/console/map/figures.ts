/** Numbers, as a map shows them. */

/** To so many significant digits, but with none lost before the decimal point. */
export const figure = (value: number, digits = 4): string =>
  value !== 0 && (Math.abs(value) < 1e-4 || Math.abs(value) >= 1e15)
    ? value.toExponential(digits - 1)
    : value.toLocaleString('en-US', {
        maximumSignificantDigits: Math.min(Math.max(digits, Math.abs(value).toFixed(0).length), 21),
      });

export const percent = (share: number): string =>
  share > 0 && share < 0.0005 ? '<0.1%' : `${(100 * share).toFixed(1)}%`;

/** All with as many decimals as the largest needs, so that they line up. */
export function hectaresText(hectares: number, largest: number): string {
  const decimals = largest >= 10_000 ? 0 : largest >= 100 ? 1 : largest >= 1 ? 2 : 4;
  if (hectares > 0 && hectares < 0.5 / 10 ** decimals) return `<${(10 ** -decimals).toFixed(decimals)}`;
  return hectares.toLocaleString('en-US', {
    minimumFractionDigits: decimals,
    maximumFractionDigits: decimals,
  });
}

/** The longest of 1, 2 and 5 times a power of ten that is at most this long. */
export function roundLength(most: number): number {
  const power = 10 ** Math.floor(Math.log10(most));
  return power * ([5, 2].find((factor) => factor * power <= most) ?? 1);
}
