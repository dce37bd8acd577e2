/** The figures in a job's metrics.json. A job wrote that file, so its size and its shape are checked. */
import './job-figures.css';
import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import { z } from 'zod';
import type { Job } from '../../client/core/types';
import { OUTPUT_FILES } from '../../core/bucket/layout';
import { isFinal } from '../../core/records/job';
import { count, oneLine } from '../../display/format';
import { Loaded } from '../elements';
import { linkTo } from '../route';
import { useLive } from '../use-live';
import { readMetrics } from './job-files';

const MAX_TEXT_CHARACTERS = 200;
const ROWS_AT_A_TIME = 50;

export const amount = z.number().min(0);
/** A class or a name, as one short line. */
export const shortText = z
  .union([z.string(), z.number(), z.boolean()])
  .transform((value) => String(value))
  .transform((text) => oneLine(text.slice(0, MAX_TEXT_CHARACTERS)) + (text[MAX_TEXT_CHARACTERS] ? '…' : ''));

async function readFigures<T>(id: string, schema: z.ZodType<T>): Promise<{ figures: T } | { lack: string }> {
  const { text, lack = '' } = await readMetrics(id);
  if (text === undefined) return { lack };
  try {
    return { figures: schema.parse(JSON.parse(text)) };
  } catch {
    return { lack: `Its ${OUTPUT_FILES.metrics} does not hold the figures that catherd writes.` };
  }
}

interface FiguresProps<T> {
  readonly job: Job;
  readonly schema: z.ZodType<T>;
  readonly children: (figures: T) => ComponentChildren;
}

function FromFile<T>({ job: { id }, schema, children }: FiguresProps<T>): JSX.Element {
  return (
    <Loaded live={useLive(id, () => readFigures(id, schema), { isSettled: () => true })}>
      {(read) =>
        'figures' in read ? (
          children(read.figures)
        ) : (
          <section>
            {read.lack} See <a href={linkTo(id, 'files')}>its files</a>.
          </section>
        )
      }
    </Loaded>
  );
}

export function Figures<T>(props: FiguresProps<T>): JSX.Element {
  const { id, status } = props.job;
  if (status === 'succeeded') return <FromFile {...props} />;
  return (
    <section>
      {isFinal(status)
        ? 'It did not succeed, so it has no figures.'
        : 'Its figures will show here once it has succeeded.'}{' '}
      See <a href={linkTo(id)}>its overview</a>.
    </section>
  );
}

/** The first rows of a list of any length, and the button that brings more. */
export function useFirst<T>(all: readonly T[]): [T[], JSX.Element | false] {
  const [shown, setShown] = useState(ROWS_AT_A_TIME);
  const more = all.length > shown && (
    <p>
      <button type="button" onClick={() => setShown(shown * 2)}>
        Show more
      </button>{' '}
      <span class="faint">
        {count(shown)} of {count(all.length)} are shown.
      </span>
    </p>
  );
  return [all.slice(0, shown), more];
}

/** The few figures that matter most: each a name, a value and a remark. */
export const Headline = ({ of }: { of: readonly (readonly [string, string, string?])[] }): JSX.Element => (
  <dl class="headline">
    {of.map(([name, value, remark]) => (
      <div>
        <dt>{name}</dt>
        <dd>{value}</dd>
        {remark && <dd class="faint">{remark}</dd>}
      </div>
    ))}
  </dl>
);

export const widthOf = (value: number, most: number): string => `${most > 0 ? (100 * value) / most : 0}%`;
export const highest = (values: readonly number[]): number => values.reduce((a, b) => Math.max(a, b), 0);

/** A cell that draws the figure beside it. */
export const BarCell = ({
  value,
  most,
  colour,
}: {
  value: number;
  most: number;
  colour?: string;
}): JSX.Element => (
  <td class="bar-cell" aria-hidden="true">
    <div style={{ width: widthOf(value, most), backgroundColor: colour }} />
  </td>
);
