/** What a `sample` job took from the imagery, and what it left out. */
import type { JSX } from 'preact';
import { z } from 'zod';
import type { Job } from '../../client/core/types';
import { valueText } from '../../display/comparison';
import { count, plural } from '../../display/format';
import { Card, Facts, Table } from '../elements';
import { linkTo } from '../route';
import { amount, BarCell, Figures, Headline, highest, shortText, useFirst } from './job-figures';

const MAX_RECIPE_CHARACTERS = 500;
const IDS_SHOWN = 5;
/** What the job adds to a recipe, for the checks of later jobs. */
const DERIVED = ['lattice', 'daysOfYear'];

const counts = { samples: amount, labels: amount, labelsLeftOut: amount };
const schema = z.object({
  ...counts,
  classes: z.array(z.object({ label: shortText, ...counts })),
  /** In the order of the classes. Older jobs have none. */
  colors: z.array(z.string().regex(/^#[0-9a-f]{6}$/i)).catch([]),
  leftOut: z.array(z.object({ reason: shortText, labels: amount, sampleIds: z.array(amount) })).max(100),
  sampling: z.object({ perPolygon: amount, unobservedPixels: amount, contestedPixels: amount }),
  periods: z.array(
    z.object({
      first: shortText.nullable(),
      last: shortText.nullable(),
      meanObservations: amount,
      interpolatedSamples: amount,
    }),
  ),
  features: z.array(shortText),
  recipe: z.record(z.string(), z.unknown()),
  imagery: z.object({ scenes: amount, grid: z.object({ crs: shortText, transform: z.array(z.number()) }) }),
});
type Samples = z.infer<typeof schema>;

function Classes({ classes, colors }: Samples): JSX.Element {
  const coloured = classes.map((one, i) => ({ ...one, colour: colors[i] }));
  const [rows, more] = useFirst(coloured.sort((a, b) => b.samples - a.samples));
  const most = highest(classes.map(({ samples }) => samples));
  return (
    <Card title="By class">
      {classes.length === 0 ? (
        <p>These samples have no classes: their target is a measurement, or they have none.</p>
      ) : (
        <div class="figures">
          <Table head={['Class', 'Fields or points', 'Left out', 'Pixels', <td />]}>
            {rows.map(({ label, labels, labelsLeftOut, samples, colour }) => (
              <tr>
                <th scope="row">{label}</th>
                <td>{count(labels)}</td>
                <td>{count(labelsLeftOut)}</td>
                <td>{count(samples)}</td>
                <BarCell value={samples} most={most} colour={colour} />
              </tr>
            ))}
          </Table>
        </div>
      )}
      {more}
    </Card>
  );
}

function LeftOut({ id, leftOut, sampling }: Samples & { id: string }): JSX.Element {
  const { unobservedPixels, contestedPixels } = sampling;
  return (
    <Card title="Left out">
      {leftOut.length === 0 ? (
        <p>Every field or point gave a sample.</p>
      ) : (
        <div class="figures">
          <Table head={['Why', 'Fields or points', 'Their rows, from 0']}>
            {leftOut.map(({ reason, labels, sampleIds }) => (
              <tr>
                <th scope="row">{reason}</th>
                <td>{count(labels)}</td>
                <td>{[...sampleIds.slice(0, IDS_SHOWN), ...(labels > IDS_SHOWN ? ['…'] : [])].join(', ')}</td>
              </tr>
            ))}
          </Table>
          <p class="faint">
            left-out.csv, among <a href={linkTo(id, 'files')}>the files</a>, lists them all.
          </p>
        </div>
      )}
      {unobservedPixels > 0 && (
        <p>{plural(unobservedPixels, 'chosen pixel')} had no clear observation, or no value in a layer.</p>
      )}
      {contestedPixels > 0 && (
        <p>Fields with different labels overlap, and gave up {plural(contestedPixels, 'pixel')}.</p>
      )}
    </Card>
  );
}

function Periods({ periods, samples }: Samples): JSX.Element {
  const [rows, more] = useFirst(periods);
  const most = highest(periods.map(({ meanObservations }) => meanObservations));
  return (
    <Card title="Clear observations">
      <p class="faint">
        Where a pixel has none in a period, its value is interpolated from the periods around.
      </p>
      <div class="figures">
        <Table head={['Period', 'Pixels with none', 'Mean for a pixel', <td />]}>
          {rows.map(({ first, last, meanObservations, interpolatedSamples }) => (
            <tr>
              <th scope="row">
                {first ? [<time>{first}</time>, ' to ', <time>{last}</time>] : 'Without a date'}
              </th>
              <td>{Math.round((100 * interpolatedSamples) / (samples || 1))}%</td>
              <td>{meanObservations.toFixed(1)}</td>
              <BarCell value={meanObservations} most={most} />
            </tr>
          ))}
        </Table>
      </div>
      {more}
    </Card>
  );
}

/** As in a spec, where a mapping is `name: value`. */
function recipeText(value: unknown): string {
  const isMapping = typeof value === 'object' && value !== null && !Array.isArray(value);
  const text = isMapping
    ? Object.entries(value)
        .map(([name, one]) => `${name}: ${valueText(one)}`)
        .join('; ')
    : valueText(value);
  return text.length > MAX_RECIPE_CHARACTERS ? `${text.slice(0, MAX_RECIPE_CHARACTERS)}…` : text;
}

function Recipe({ recipe, imagery, features }: Samples): JSX.Element {
  const [names, more] = useFirst(features);
  const [fields] = useFirst(
    Object.entries(recipe).filter(
      ([name, value]) => !DERIVED.includes(name) && value !== null && recipeText(value),
    ),
  );
  return (
    <Card title="Recipe">
      <p class="faint">
        How scenes become features. A model trained on these samples carries it, so its maps are made alike.
      </p>
      <Facts
        of={[
          ...fields.map(([name, value]) => [name, recipeText(value)] as const),
          ['scenes', count(imagery.scenes)],
          ['grid', `${imagery.grid.crs}, with a pixel size of ${imagery.grid.transform[0]}`],
          ['features', <code>{names.join(', ')}</code>],
        ]}
      />
      {more}
    </Card>
  );
}

export const SamplesTab = ({ job }: { job: Job }): JSX.Element => (
  <Figures job={job} schema={schema}>
    {(figures) => (
      <>
        <Headline
          of={[
            [
              'Samples',
              count(figures.samples),
              `Pixels: up to ${count(figures.sampling.perPolygon)} of a field`,
            ],
            ['Fields or points', count(figures.labels), 'Those that gave a sample'],
            ['Left out', count(figures.labelsLeftOut), 'Those that gave none'],
            ['Features', count(figures.features.length), 'The values of each sample'],
          ]}
        />
        <div class="columns">
          <Classes {...figures} />
          <LeftOut {...figures} id={job.id} />
          {figures.periods.length > 0 && <Periods {...figures} />}
          <Recipe {...figures} />
        </div>
      </>
    )}
  </Figures>
);
