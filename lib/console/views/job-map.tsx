/** The map's script is several times the size of all the rest, so it is loaded only here. */
import type { JSX } from 'preact';
import type { Job } from '../../client/core/types';
import { Loaded } from '../elements';
import { useLive } from '../use-live';

export { hasMap, useHasMap } from '../map/has-map';

const loadView = () =>
  import('../map/view').catch((cause: unknown) => {
    throw new Error("The map's script could not be loaded. Load the page again.", { cause });
  });

export function MapTab(props: { job: Job; query: URLSearchParams }): JSX.Element {
  const live = useLive('script', loadView, { isSettled: () => true });
  return <Loaded live={live}>{({ MapView }) => <MapView {...props} />}</Loaded>;
}
