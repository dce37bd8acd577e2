/** Jobs and groups as rows. */
import type { JSX } from 'preact';
import { JOB_STATUSES } from '../../core/records/job';
import { duration, moment, oneLine, plural } from '../../display/format';
import { countsText, elapsedSeconds, isGroup } from '../../display/group';
import { hasStarted, tagsText, timesOf } from '../../display/job';
import { costText, figureOf, resultOf } from '../../display/result';
import { CountsBar, nameOf, Status, Table } from '../elements';
import { linkTo, setQuery } from '../route';
import { newestFirst, type Row } from './job-rows';
import { Tick } from './ticks';

export const NEWEST_FIRST = '-Submitted';

/** Only values of one `kind` are compared. The kinds keep their order, whichever way a column is sorted. */
interface SortKey {
  readonly kind?: string;
  readonly value?: string | number;
}

const secondsOf = (row: Row): number | undefined =>
  isGroup(row) ? elapsedSeconds(row) : hasStarted(row) ? timesOf(row).ranSeconds : undefined;

/** Scores come first, each metric by itself. Then come errors, and groups by the share of their jobs that succeeded. */
function resultKey(row: Row): SortKey {
  if (isGroup(row)) return { kind: '3', value: row.counts.succeeded / Math.max(1, row.total) };
  if (row.error) return { kind: '2', value: row.error.code };
  const figure = figureOf(row);
  return { kind: `${figure?.isCount ? 1 : 0} ${figure?.metric}`, value: figure?.value };
}

const STATUS_ORDER = ['validating', ...JOB_STATUSES, 'done', 'rejected'];
const SORT_KEYS = new Map<string, (row: Row) => SortKey>([
  ['Name', (row) => ({ value: nameOf(row) })],
  ['Status', ({ status }) => ({ value: STATUS_ORDER.indexOf(status) })],
  ['Result', resultKey],
  ['Submitted', ({ createdAt }) => ({ value: Date.parse(createdAt) })],
  ['Ran', (row) => ({ value: secondsOf(row) })],
  ['Cost', ({ usage }) => ({ value: usage?.estimatedCostUsd || undefined })],
]);
const collator = new Intl.Collator(undefined, { numeric: true });

/** `sort` is a column's name, after a minus for the highest first. Rows without a value come last. */
export function sorted(rows: readonly Row[], sort: string): Row[] {
  const [sign, column] = sort.startsWith('-') ? [-1, sort.slice(1)] : [1, sort];
  const keyed = rows.map((row) => ({ row, ...SORT_KEYS.get(column)?.(row) }));
  keyed.sort(({ value: a, ...one }, { value: b, ...other }) => {
    if (a === undefined || b === undefined) return Number(a === undefined) - Number(b === undefined);
    if (one.kind !== other.kind) return (one.kind ?? '') < (other.kind ?? '') ? -1 : 1;
    const order =
      typeof a === 'number' && typeof b === 'number' ? a - b : collator.compare(String(a), String(b));
    return sign * (order || newestFirst(other.row, one.row));
  });
  return keyed.map(({ row }) => row);
}

/** Tells a row from others of its name. */
export const IdIfNeeded = ({ row, among }: { row: Row; among: readonly Row[] }): JSX.Element | null =>
  among.some((other) => other.id !== row.id && nameOf(other) === nameOf(row)) ? (
    <small class="id">{row.id}</small>
  ) : null;

function Cells({
  row,
  rows,
  showsGroups,
}: {
  row: Row;
  rows: readonly Row[];
  showsGroups: boolean;
}): JSX.Element {
  const [tags, seconds] = [tagsText(row.tags), secondsOf(row)];
  return (
    <>
      <th scope="row" class="wrap">
        <a href={linkTo(row.id)}>{nameOf(row)}</a>
        <span class="faint">
          {isGroup(row)
            ? ` · group of ${plural(row.total, 'job')}`
            : showsGroups && row.groupId && ' · in a group'}
          {tags && ` · ${oneLine(tags)}`}
        </span>
        <IdIfNeeded row={row} among={rows} />
      </th>
      <td>
        <Status of={row.status} />
      </td>
      {isGroup(row) ? (
        <td class="result">
          <CountsBar group={row} />
          <span class="faint">{countsText(row)}</span>
        </td>
      ) : (
        <td class="result" title={row.error?.message}>
          {resultOf(row)}{' '}
          {row.warnings.length > 0 && (
            <span class="status warning" title={row.warnings.map(({ code }) => code).join(', ')}>
              {plural(row.warnings.length, 'warning')}
            </span>
          )}
        </td>
      )}
      <td>{moment(row.createdAt)}</td>
      <td class="figure">{seconds !== undefined && duration(seconds)}</td>
      <td class="figure">{costText(row)}</td>
    </>
  );
}

export function JobTable({
  rows,
  sort,
  showsGroups,
}: {
  rows: readonly Row[];
  sort: string;
  showsGroups: boolean;
}): JSX.Element {
  const heads = [...SORT_KEYS.keys()].map((name) => (
    <th
      scope="col"
      class={['Ran', 'Cost'].includes(name) ? 'figure' : undefined}
      aria-sort={sort === name ? 'ascending' : sort === `-${name}` ? 'descending' : undefined}
    >
      <button type="button" onClick={() => setQuery({ sort: sort === name ? `-${name}` : name })}>
        {name}
      </button>
    </th>
  ));
  return (
    <div class="job-table">
      <Table head={['', ...heads]}>
        {rows.map((row) => (
          <tr key={row.id}>
            <td>{!isGroup(row) && <Tick job={row} />}</td>
            <Cells row={row} rows={rows} showsGroups={showsGroups} />
          </tr>
        ))}
      </Table>
    </div>
  );
}
