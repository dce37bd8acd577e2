/** What an `assess` job found: each class's area and accuracy, or the points to label first. */
import './job-areas.css';
import type { JSX } from 'preact';
import { z } from 'zod';
import type { Job } from '../../client/core/types';
import { hectares, hectaresOf, percent, withMargin } from '../../core/kinds/estimate-text';
import { count } from '../../display/format';
import { Card, Table } from '../elements';
import { linkTo } from '../route';
import { Warnings } from './job-course';
import { amount, Figures, Headline, highest, shortText, useFirst, widthOf } from './job-figures';
import { fileNamed, useFiles } from './job-files';

const figure = amount.nullable();
const areasSchema = z.object({
  accuracy: amount,
  accuracyMargin: figure,
  samples: amount,
  design: z.object({ hectares: amount }),
  classes: z.array(
    z.object({
      label: shortText,
      mappedHa: amount,
      areaHa: amount,
      areaHaMargin: figure,
      usersAccuracy: figure,
      usersAccuracyMargin: figure,
      producersAccuracy: figure,
      producersAccuracyMargin: figure,
      samples: amount,
      /** The figures whose margin is not the formula's. */
      bounds: z.array(z.string()),
    }),
  ),
});
type Areas = z.infer<typeof areasSchema>;
type ClassAreas = Areas['classes'][number];

const drawSchema = z.object({
  points: amount,
  target: shortText,
  map: z.object({ hectares: amount, pixelMetres: amount }),
  design: z.object({ strata: z.array(z.object({ label: shortText, hectares: amount, points: amount })) }),
});
type Draw = z.infer<typeof drawSchema>;

function Download({ job, name }: { job: Job; name: string }): JSX.Element {
  const file = fileNamed(useFiles(job, [name]).value, name);
  return (
    <a href={file ? `${file.url}?download` : linkTo(job.id, 'files')} download={!!file}>
      Download {name}
    </a>
  );
}

/** From 0 to at least `most`, in up to four round steps. */
function ticksTo(most: number): number[] {
  const unit = 10 ** Math.floor(Math.log10(most / 4));
  const step = unit * ([1, 2, 5].find((factor) => 4 * factor * unit >= most) ?? 10);
  return Array.from({ length: Math.ceil(most / step) + 1 }, (_, i) => i * step);
}

function Chart({ rows }: { rows: readonly ClassAreas[] }): JSX.Element {
  const ticks = ticksTo(
    highest(rows.flatMap((row) => [row.mappedHa, row.areaHa + (row.areaHaMargin ?? 0)])) || 1,
  );
  const widthAt = (value: number): string => widthOf(value, ticks.at(-1) ?? 1);
  return (
    <div class="areas" role="img" aria-label="Mapped and estimated hectares by class, as in the table below">
      {rows.map(({ label, mappedHa, areaHa, areaHaMargin }) => {
        const [low, high] = [Math.max(0, areaHa - (areaHaMargin ?? 0)), areaHa + (areaHaMargin ?? 0)];
        return (
          <>
            <span title={label}>{label}</span>
            <div class="areas-bars" style={{ backgroundSize: `${widthAt(ticks[1] ?? 1)} 100%` }}>
              <div class="mapped" style={{ width: widthAt(mappedHa) }} />
              <div class="estimated" style={{ width: widthAt(areaHa) }} />
              <div class="interval" style={{ left: widthAt(low), width: widthAt(high - low) }} />
            </div>
          </>
        );
      })}
      <span class="faint">hectares</span>
      <div class="areas-ticks">
        {ticks.map((tick) => (
          <span style={{ left: widthAt(tick) }}>
            {tick.toLocaleString('en', { notation: 'compact', maximumSignificantDigits: 3 })}
          </span>
        ))}
      </div>
    </div>
  );
}

function ClassRow({ row }: { row: ClassAreas }): JSX.Element {
  const cell = (name: 'areaHa' | 'usersAccuracy' | 'producersAccuracy', shown = percent): string =>
    withMargin(shown, row[name], row[`${name}Margin`]) + (row.bounds.includes(name) ? '†' : '');
  return (
    <tr>
      <th scope="row">{row.label}</th>
      <td>
        <strong>{cell('areaHa', hectaresOf(row))}</strong>
      </td>
      <td>{hectaresOf(row)(row.mappedHa)}</td>
      <td>{cell('usersAccuracy')}</td>
      <td>{cell('producersAccuracy')}</td>
      <td>{count(row.samples)}</td>
    </tr>
  );
}

const HEAD = [
  'Class',
  'Estimated, ha',
  'Mapped, ha',
  "User's accuracy, %",
  "Producer's accuracy, %",
  'Points',
];

function Estimates({ job, of }: { job: Job; of: Areas }): JSX.Element {
  const [rows, more] = useFirst(of.classes.toSorted((a, b) => b.areaHa - a.areaHa));
  return (
    <>
      <Headline
        of={[
          [
            'Overall accuracy',
            `${withMargin(percent, of.accuracy, of.accuracyMargin)}%`,
            'The share of the area that is mapped right',
          ],
          ['Reference points', count(of.samples), 'Where the true class is known'],
          ['Area', `${hectares(of.design.hectares)} ha`, 'On the ground'],
        ]}
      />
      <Card title="Mapped and estimated area">
        <p class="areas-key">
          <span class="mapped" /> Mapped: the area of that class's pixels.
          <br />
          <span class="estimated" /> Estimated: corrected for the map's errors, with its 95% interval. This is
          the one to publish.
        </p>
        <Chart rows={rows} />
      </Card>
      <Card title="By class">
        <div class="figures">
          <Table head={HEAD}>
            {rows.map((row) => (
              <ClassRow row={row} />
            ))}
          </Table>
        </div>
        {more}
        <ul class="areas-terms faint">
          <li>± is half of a 95% interval: 19 in 20 such intervals hold the true value.</li>
          <li>User's accuracy: how much of what is mapped as a class truly is it.</li>
          <li>Producer's accuracy: how much of the true class the map finds.</li>
          <li>Points: the reference points that the map gives this class.</li>
          {rows.some(({ bounds }) => bounds.length > 0) && (
            <li>† The points all agree, so this margin is what so few may have missed.</li>
          )}
        </ul>
        <p class="row">
          <Download job={job} name="areas.csv" />
          <a href={linkTo(job.id, 'report')}>The error matrix and the method, in the report</a>
        </p>
      </Card>
    </>
  );
}

/** The same map, read in the same way. JSON is YAML too. */
function nextSpec({ spec }: Job): string {
  const block = { ...spec.assess, draw: undefined, reference: ['points.gpkg'] };
  const fields = Object.entries(block).filter(([, value]) => value !== undefined);
  return ['assess:', ...fields.map(([name, value]) => `  ${name}: ${JSON.stringify(value)}`)].join('\n');
}

function Points({ job, of: { points, target, map, design } }: { job: Job; of: Draw }): JSX.Element {
  const [rows, more] = useFirst(design.strata);
  return (
    <div class="columns">
      <Card title={`Next: label these ${count(points)} points`}>
        <ol>
          <li>
            <Download job={job} name="points.gpkg" />, and open it in QGIS over imagery of the map's time.
            Keep the map itself out of sight.
          </li>
          <li>
            Write into <code>{target}</code> what is really in each point's pixel, which is about{' '}
            {Number(map.pixelMetres.toPrecision(2))} m wide. Label every point, move none, and keep the other
            columns.
          </li>
          <li>
            Save this beside it as areas.yaml, and give it to <code>catherd run</code> on this plane, for each
            class's area and accuracy.
          </li>
        </ol>
        <pre aria-label="The next spec">{nextSpec(job)}</pre>
      </Card>
      <Card title="Points by stratum">
        <p class="faint">A stratum is a class of the map, within which each hectare had the same chance.</p>
        <div class="figures">
          <Table head={['Stratum', 'Hectares', 'Points']}>
            {rows.map((row) => (
              <tr>
                <th scope="row">{row.label}</th>
                <td>{hectares(row.hectares)}</td>
                <td>{count(row.points)}</td>
              </tr>
            ))}
          </Table>
        </div>
        {more}
      </Card>
    </div>
  );
}

/** Its warnings limit what the figures may be taken for, so they stand above them. */
export const AreasTab = ({ job }: { job: Job }): JSX.Element => (
  <>
    <Warnings job={job} />
    <Figures job={job} schema={areasSchema}>
      {(areas) => <Estimates job={job} of={areas} />}
    </Figures>
  </>
);

export const PointsTab = ({ job }: { job: Job }): JSX.Element => (
  <Figures job={job} schema={drawSchema}>
    {(draw) => <Points job={job} of={draw} />}
  </Figures>
);
