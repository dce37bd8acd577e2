/** The preview.png that a job has left. */
import './job-preview.css';
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Job } from '../../client/core/types';
import type { Download } from '../../core/api/schemas';
import { Card } from '../elements';
import { linkTo } from '../route';

/** In pixels, as trainer/catherd/predicting/preview.py draws it, to the right of the map. */
const LEGEND_WIDTH = 280;

/** Without the legend, which would shrink with the picture until nobody could read it. */
function BareMap({ url }: { url: string }): JSX.Element {
  const [shape, setShape] = useState(1);
  const measure = ({ naturalWidth, naturalHeight }: HTMLImageElement): void =>
    setShape((naturalWidth - LEGEND_WIDTH - 2) / naturalHeight);
  return (
    <img
      class="preview-map"
      src={url}
      alt="A preview of the map"
      style={{ '--shape': String(shape) }}
      onLoad={({ currentTarget }) => measure(currentTarget)}
    />
  );
}

export function Preview({ job, file }: { job: Job; file: Download }): JSX.Element {
  const { predict } = job.spec;
  const [isBroken, setBroken] = useState(false);
  if (isBroken) return <Card title="Preview">Its preview.png cannot be shown as a picture.</Card>;
  if (predict && !predict.data)
    return (
      <Card title="Map">
        <a href={linkTo(job.id, 'map')}>
          <BareMap url={file.url} />
          Explore the map, with its legend and areas
        </a>
      </Card>
    );
  // Any command can leave one, of anything. A prediction for a table has its only legend here, so that keeps its size.
  return (
    <Card title="Preview">
      <div class={predict ? 'scroll preview-whole' : undefined}>
        <img src={file.url} alt="The preview.png that this job wrote" onError={() => setBroken(true)} />
      </div>
    </Card>
  );
}
