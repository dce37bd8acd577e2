const spanOf = (values: readonly number[]): number =>
  values.reduce((a, b) => Math.max(a, b), -Infinity) - values.reduce((a, b) => Math.min(a, b), Infinity);

const eastward = (longitude: number): number => (longitude < 0 ? longitude + 360 : longitude);

/** Gives what puts these longitudes side by side, also where they lie on both sides of the antimeridian. */
export function sideBySide(longitudes: readonly number[]): (longitude: number) => number {
  const span = spanOf(longitudes.map(eastward));
  return span < 180 && span < spanOf(longitudes) - 1 ? eastward : (longitude) => longitude;
}
