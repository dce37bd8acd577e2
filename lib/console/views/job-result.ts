/** The kinds of job whose result has a tab of its own. */
import type { JSX } from 'preact';
import type { Job } from '../../client/core/types';
import { AreasTab, PointsTab } from './job-areas';
import { SamplesTab } from './job-samples';

interface ResultView {
  readonly title: string;
  /** In the URL. */
  readonly tab: string;
  /** The words of the overview's link to it. */
  readonly invitation: string;
  readonly View: (props: { job: Job }) => JSX.Element;
}

const viewOf = (title: string, View: ResultView['View'], invitation: string): ResultView => ({
  title,
  tab: title.toLowerCase(),
  invitation,
  View,
});

export function resultViewOf({ spec: { sample, assess }, partOf }: Job): ResultView | undefined {
  if (partOf) return undefined;
  if (sample) return viewOf('Samples', SamplesTab, 'See the samples by class, and what was left out');
  if (assess?.draw) return viewOf('Points', PointsTab, 'Next: label the points');
  return assess && viewOf('Areas', AreasTab, "See each class's area and accuracy");
}
