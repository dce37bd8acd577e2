/** What the colours and the marks stand for, as text. */
import type { JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { count, oneLine, plural } from '../../display/format';
import { setQuery } from '../route';
import { cssOf } from './colours';
import type { Ramp } from './display';
import { figure, hectaresText, percent } from './figures';
import type { MapClass } from './open-map';
import type { Overlay } from './overlay';

/** With more classes than this, the legend can be searched. */
const FEW_CLASSES = 20;

export const Swatch = ({ colour, shape = '' }: { colour: string; shape?: string }): JSX.Element => (
  <span class={`map-swatch ${shape}`} style={{ color: colour }} />
);

const sum = (numbers: readonly (number | undefined)[]): number =>
  numbers.reduce<number>((total, number) => total + (number ?? NaN), 0);

/** The largest class first. A click on one singles it out on the map. */
export function ClassLegend({ classes, only }: { classes: readonly MapClass[]; only?: string }): JSX.Element {
  const [search, setSearch] = useState('');
  const hasAreas = classes.every(({ hectares }) => hectares !== undefined);
  const sizeOf = (one: MapClass): number | undefined => (hasAreas ? one.hectares : one.pixels);
  const sorted = classes.toSorted((one, other) => (sizeOf(other) ?? 0) - (sizeOf(one) ?? 0));
  const [total, largest = 0] = [sum(classes.map(sizeOf)), sorted[0]?.hectares];
  const sizeText = (size = 0): string => (hasAreas ? hectaresText(size, largest) : count(size));
  const row = (one: MapClass): JSX.Element => (
    <tr key={one.value}>
      <th scope="row">
        <button
          type="button"
          title="Show only this class"
          aria-pressed={one.label === only}
          onClick={() => setQuery({ class: one.label === only ? undefined : one.label })}
        >
          <Swatch colour={cssOf(one.colour)} />
          <bdi>{one.label}</bdi>
        </button>
      </th>
      {total > 0 && [<td>{sizeText(sizeOf(one))}</td>, <td>{percent((sizeOf(one) ?? 0) / total)}</td>]}
    </tr>
  );
  return (
    <div role="group" aria-label="Legend">
      {classes.length > FEW_CLASSES && (
        <input
          type="search"
          aria-label="Find a class"
          placeholder={`Find one of ${count(classes.length)} classes`}
          onInput={({ currentTarget }) => setSearch(currentTarget.value.toLowerCase())}
        />
      )}
      <div class="map-list">
        <table>
          <thead>
            <tr>
              <th scope="col">Class</th>
              {total > 0 &&
                [hasAreas ? 'Hectares' : 'Pixels', 'Share'].map((text) => <th scope="col">{text}</th>)}
            </tr>
          </thead>
          <tbody>{sorted.filter(({ label }) => label.toLowerCase().includes(search)).map(row)}</tbody>
        </table>
      </div>
      {total > 0 && (
        <p class="faint">
          {hasAreas && `${sizeText(total)} ha in `}
          {plural(sum(classes.map(({ pixels }) => pixels)), 'pixel')}. These are counted pixels, with the
          model's errors in them. An <code>assess</code> job gives estimates of area.
        </p>
      )}
    </div>
  );
}

export function RampLegend({ title, stops, range: [low, high], isOpen }: Ramp): JSX.Element {
  // Enough digits to tell the ends apart.
  const digits = 3 + Math.max(0, Math.ceil(Math.log10(Math.abs(high) / (high - low))) || 0);
  const text = (value: number): string => figure(value, Math.min(digits, 8));
  return (
    <div role="group" aria-label="Legend">
      <h3>{title}</h3>
      <div
        class="map-ramp"
        style={{ backgroundImage: `linear-gradient(to right, ${stops.map(cssOf).join()})` }}
      />
      <div class="map-ticks">
        <span>{isOpen ? `≤ ${text(low)}` : low}</span>
        <span>{text((low + high) / 2)}</span>
        <span>{isOpen ? `≥ ${text(high)}` : high}</span>
      </div>
    </div>
  );
}

/** Which overlays, and which of their kinds, the user has switched from how they start. */
export interface Switches {
  isOn(overlay: Overlay, kind?: number): boolean;
  flip(overlay: Overlay, kind?: number): void;
}

export function useSwitches(): Switches {
  const [chosen, setChosen] = useState<ReadonlyMap<string, boolean>>(new Map());
  return useMemo(() => {
    const keyOf = ({ title, kinds }: Overlay, kind = -1): string =>
      JSON.stringify([title, kinds[kind]?.label]);
    const isOn: Switches['isOn'] = (overlay, kind) =>
      chosen.get(keyOf(overlay, kind)) ?? (kind !== undefined || !overlay.startsHidden);
    return { isOn, flip: (...one) => setChosen(new Map([...chosen, [keyOf(...one), !isOn(...one)]])) };
  }, [chosen]);
}

export function OverlayLegend({ overlay, switches }: { overlay: Overlay; switches: Switches }): JSX.Element {
  const counts = useMemo(() => {
    const all = overlay.kinds.map(() => 0);
    for (const { kind, isHidden } of overlay.marks) if (!isHidden) all[kind] = (all[kind] ?? 0) + 1;
    return all;
  }, [overlay]);
  const box = (kind?: number): JSX.Element => (
    <input
      type="checkbox"
      checked={switches.isOn(overlay, kind)}
      onChange={() => switches.flip(overlay, kind)}
    />
  );
  return (
    <div role="group" aria-label={overlay.title}>
      <h3>
        <label>
          {box()}
          {overlay.title}
        </label>
      </h3>
      {switches.isOn(overlay) && (
        <>
          <div class="map-list">
            <table>
              <tbody>
                {overlay.kinds.map(({ label, colour, shape, tally }, kind) => (
                  <tr key={label}>
                    <th scope="row">
                      <label>
                        {box(kind)}
                        <Swatch colour={colour} shape={shape} />
                        <bdi>{oneLine(label)}</bdi>
                      </label>
                    </th>
                    <td>{tally ?? count(counts[kind] ?? 0)}</td>
                  </tr>
                ))}
              </tbody>
            </table>
          </div>
          <div class="faint map-note">{overlay.note}</div>
        </>
      )}
    </div>
  );
}
