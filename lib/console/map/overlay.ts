/** What is drawn over a map, such as samples or parts. It is plain data: the view draws it, and gives it a legend. */
import type { ComponentChildren } from 'preact';

/** In degrees of WGS 84. */
export type LonLat = readonly [longitude: number, latitude: number];

/** Crosses lie above all else. */
export type Shape = 'dot' | 'ring' | 'cross' | 'area';

/** One line of an overlay's legend, which counts its marks and can hide them. Later kinds are drawn on top. */
export interface MarkKind {
  readonly label: string;
  /** As `#rrggbb`. */
  readonly colour: string;
  readonly shape: Shape;
  /** Whether its label names a class. It then takes that class's colour in the map underneath. */
  readonly isClass?: boolean;
  /** Stands in place of the number of its marks. */
  readonly tally?: string;
}

export interface Mark {
  /** An index into the overlay's `kinds`. */
  readonly kind: number;
  /** In place of its kind's. */
  readonly shape?: Shape;
  /** One point, or an area's outline. */
  readonly at: readonly LonLat[];
  /** Shown while the pointer is on it. */
  readonly facts: readonly (readonly [label: string, text: string])[];
  /** Whether it is left undrawn for now. It still counts for where the overlay lies. */
  readonly isHidden?: boolean;
  /** The view of the console that a click on it opens. */
  readonly href?: string;
}

/** It is drawn anew whenever its `marks` are another array. */
export interface Overlay {
  /** Tells it from the others of its job. */
  readonly title: string;
  readonly note?: ComponentChildren;
  readonly kinds: readonly MarkKind[];
  readonly marks: readonly Mark[];
  /** Whether it waits for the user to switch it on. */
  readonly startsHidden?: boolean;
}

/** All that is shown of one job. */
export interface Layers {
  /** The id of the job whose prediction.tif lies under the overlays. */
  readonly mapOf?: string;
  /** The last is on top. */
  readonly overlays: readonly Overlay[];
  readonly isLoading?: boolean;
  /** Shown above the map: what is missing, and why. */
  readonly notice?: ComponentChildren;
}
