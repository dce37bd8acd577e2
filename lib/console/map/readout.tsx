/** What lies under the pointer. Values come from the map's own pixels, whichever overview is drawn. */
import type { ComponentChildren, JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { apply, create, makeInverse } from 'ol/transform';
import { oneLine } from '../../display/format';
import { cssOf } from './colours';
import { CONFIDENCE, type Display, outputName } from './display';
import { figure, percent } from './figures';
import type { Frame } from './frame';
import { Swatch } from './legend';
import type { OpenMap } from './open-map';
import { overlap, type Raster, valuesAt } from './raster';
import type { Pointer } from './viewport';

/** A pointer that only passes over a block does not fetch it. */
const REST_MS = 60;

type Pixel = readonly [column: number, row: number];
type Fact = readonly [label: string, value: ComponentChildren];
/** Each band's value, or in words why there is none. */
type Reading = readonly number[] | string;

function useReading(open: (() => Promise<Raster>) | undefined, pixel?: Pixel): Reading {
  const [last, setLast] = useState<{ key: string; reading: Reading }>();
  const key = String(pixel);
  useEffect(() => {
    if (!open || !pixel) return;
    const moved = new AbortController();
    const read = async (): Promise<void> => {
      const reading = await open()
        .then((raster) => valuesAt(raster, pixel, moved.signal))
        .catch(() => 'cannot be read');
      if (!moved.signal.aborted) setLast({ key, reading: reading ?? 'no data' });
    };
    const timer = setTimeout(() => void read(), REST_MS);
    return () => {
      clearTimeout(timer);
      moved.abort();
    };
  }, [open, key]);
  return last?.key === key ? last.reading : '…';
}

const shown = (
  reading: Reading,
  band: number,
  show: (value: number) => ComponentChildren,
): ComponentChildren => (typeof reading === 'string' ? reading : show(reading[band] ?? NaN));

function valueFacts(map: OpenMap, { ramp, band }: Display, predicted: Reading, chances: Reading): Fact[] {
  const classOf = (value: number): ComponentChildren => {
    const found = map.classes.find((one) => one.value === value);
    return found ? [<Swatch colour={cssOf(found.colour)} />, <bdi>{found.label}</bdi>] : `value ${value}`;
  };
  if (map.classes.length === 0)
    return map.ranges.map((_, at) => [
      outputName(map, at),
      shown(predicted, at, (value) => figure(value, 6)),
    ]);
  const facts: Fact[] = [['Class', shown(predicted, 0, classOf)]];
  if (map.confidence) facts.push([CONFIDENCE, shown(chances, 0, percent)]);
  if (ramp && band > 0) facts.push([ramp.title, shown(chances, band, percent)]);
  return facts;
}

function placeFacts({ earth, toOwn, toView, crsName }: Frame, { place }: Pointer): Fact[] {
  const [lonLat, own] = [earth?.toLonLat(place), toOwn?.(place)];
  // To a tenth of a pixel.
  const decimals = Math.min(Math.max(Math.ceil(1 - Math.log10(Math.hypot(...toView.slice(2, 4)))), 0), 12);
  const degrees = lonLat?.map((part) => part.toFixed(earth?.isRough ? 3 : 6)).join(', ');
  return [
    ['Longitude, latitude', degrees && earth?.isRough ? `about ${degrees}` : degrees],
    [`x, y${crsName ? ` in ${crsName}` : ''}`, own?.map((part) => part.toFixed(decimals)).join(', ')],
  ];
}

function pixelAt(map: OpenMap, { place }: Pointer): Pixel | undefined {
  const [column = 0, row = 0] = apply(makeInverse(create(), map.frame.toView), [...place]).map(Math.floor);
  return overlap(map.box, [column, row, column + 1, row + 1]) && [column, row];
}

export function Readout(props: {
  frame: Frame;
  map?: OpenMap;
  display?: Display;
  pointer?: Pointer;
}): JSX.Element {
  const { frame, map, display, pointer } = props;
  const pixel = map && pointer && pixelAt(map, pointer);
  const [predicted, chances] = [useReading(map?.prediction, pixel), useReading(map?.confidence, pixel)];
  const list = (facts: readonly Fact[]): JSX.Element => (
    <dl>
      {facts
        .filter(([, value]) => value !== undefined)
        .map(([label, value]) => (
          <div>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
  return (
    <div
      class="map-readout"
      role="region"
      aria-label="Under the pointer"
      aria-live={pointer?.dot ? 'polite' : 'off'}
    >
      {pointer ? (
        list([
          ...(map && display && pixel ? valueFacts(map, display, predicted, chances) : []),
          ...placeFacts(frame, pointer),
          ['Column, row', pixel?.join(', ')],
        ])
      ) : (
        <p class="faint">
          Point at the map, or tap it, to read it. The arrow keys move it, and + and − zoom.
        </p>
      )}
      {pointer?.mark && list(pointer.mark.facts.map(([label, text]) => [oneLine(label), oneLine(text)]))}
    </div>
  );
}
