/** From a pixel's value to its colour. */

export type Rgb = readonly [number, number, number];
/** Gives the four bytes of a dot on a canvas. */
export type Paint = (value: number) => number;

/** Five steps of viridis, as in a map's preview. */
export const ESTIMATES: readonly Rgb[] = [
  [68, 1, 84],
  [59, 82, 139],
  [33, 145, 140],
  [94, 201, 98],
  [253, 231, 37],
];
/** Five steps of magma, so that a confidence is not taken for an estimate. */
export const CHANCES: readonly Rgb[] = [
  [0, 0, 4],
  [81, 18, 124],
  [183, 55, 121],
  [252, 137, 97],
  [252, 253, 191],
];
const RAMP_STEPS = 256;

export const cssOf = (colour: Rgb): string =>
  `#${colour.map((part) => part.toString(16).padStart(2, '0')).join('')}`;

export function rgbOf(hex: string): Rgb {
  const number = parseInt(hex, 16);
  return [number >> 16, (number >> 8) & 255, number & 255];
}

const dotOf = ([red, green, blue]: Rgb, alpha = 255): number =>
  ((alpha << 24) | (blue << 16) | (green << 8) | red) >>> 0;

/** For a class that comes without a colour. Steps of the golden ratio keep any number of hues apart. */
export function spareColour(index: number): Rgb {
  const [hue, saturation] = [6 * (Math.abs(index * 0.618) % 1), 0.45 + (Math.abs(index) % 3) / 5];
  const part = (turn: number): number => {
    const sixth = (turn + hue) % 6;
    return Math.round(217 * (1 - saturation * Math.max(0, Math.min(sixth, 4 - sixth, 1))));
  };
  return [part(5), part(3), part(1)];
}

const FADED = dotOf([128, 128, 128], 48);

/** With `only`, all other values fade. */
export function byClass(classes: readonly { value: number; colour: Rgb }[], only?: readonly number[]): Paint {
  const kept = classes.filter(({ value }) => only?.includes(value) ?? true);
  const dots = new Map(kept.map(({ value, colour }) => [value, dotOf(colour)]));
  return (value) => dots.get(value) ?? (only ? FADED : dotOf(spareColour(value)));
}

/** Values beyond either end get its colour. */
export function byRamp(stops: readonly Rgb[], [low, high]: readonly [number, number]): Paint {
  const dots = Uint32Array.from({ length: RAMP_STEPS + 1 }, (_, step) => {
    const place = (step / RAMP_STEPS) * (stops.length - 1);
    const part = (index: number): number => {
      const [from = 0, to = 0] = [stops[Math.floor(place)]?.[index], stops[Math.ceil(place)]?.[index]];
      return Math.round(from + (to - from) * (place % 1));
    };
    return dotOf([part(0), part(1), part(2)]);
  });
  return (value) => {
    const share = value <= low ? 0 : value >= high ? 1 : (value - low) / (high - low);
    return dots[Math.round(share * RAMP_STEPS)] ?? 0;
  };
}
