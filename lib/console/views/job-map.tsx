import type { JSX } from 'preact';
import type { Job } from '../../client/core/types';
import { Loaded } from '../elements';
import { OUTPUT_FILES } from '../../core/bucket/layout';
import { fileNamed, useResults } from './job-files';

export const hasMap = (job: Job): boolean => job.spec.predict !== undefined;

export function MapTab({ job }: { job: Job; query: URLSearchParams }): JSX.Element {
  return (
    <Loaded live={useResults(job)}>
      {(results) => <img src={fileNamed(results, OUTPUT_FILES.preview)?.url} alt="A preview of the map" />}
    </Loaded>
  );
}
