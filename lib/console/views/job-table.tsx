/** Jobs and groups as rows. */
import type { JSX } from 'preact';
import type { Group, Job } from '../../client/core/types';
import { duration, moment, oneLine, plural } from '../../display/format';
import { countsText, isGroup } from '../../display/group';
import { hasStarted, resultOf, tagsText, timesOf } from '../../display/job';
import { CountsBar, nameOf, Status, Table } from '../elements';
import { linkTo, setQuery } from '../route';

export type Row = Job | Group;

const SORT_KEYS: Record<string, (row: Row) => string | number | undefined> = {
  Name: nameOf,
  Status: ({ status }) => status,
  Result: (row) => (isGroup(row) ? undefined : resultOf(row)),
  Submitted: ({ createdAt, id }) => createdAt + id,
  Ran: (row) => (isGroup(row) ? undefined : timesOf(row).ranSeconds),
  Cost: (row) => row.usage?.estimatedCostUsd,
};
const collator = new Intl.Collator();

/** `sort` is a column's name, after a minus for the highest first. Rows without a value come last. */
export function sorted(rows: readonly Row[], sort = '-Submitted'): Row[] {
  const [sign, column] = sort.startsWith('-') ? [-1, sort.slice(1)] : [1, sort];
  const keyOf = Object.entries(SORT_KEYS).find(([name]) => name === column)?.[1] ?? (() => 0);
  // "rmse 9.5000" comes before "rmse 10.2000".
  const padded = (key: string): string => key.replace(/(?<![.\d])\d+/g, (digits) => digits.padStart(16, '0'));
  const keyed = rows.map((row) => ({ row, key: keyOf(row) }));
  keyed.sort(({ key: a }, { key: b }) => {
    if (a === undefined || b === undefined) return Number(a === undefined) - Number(b === undefined);
    if (typeof a === 'number' || typeof b === 'number') return sign * (Number(a) - Number(b));
    return sign * (column === 'Submitted' ? (a < b ? -1 : 1) : collator.compare(padded(a), padded(b)));
  });
  return keyed.map(({ row }) => row);
}

function Cells({ row }: { row: Row }): JSX.Element {
  const tags = tagsText(row.tags);
  const hasRun = !isGroup(row) && hasStarted(row);
  return (
    <>
      <th scope="row" class="wrap">
        <a href={linkTo(row.id)}>{nameOf(row)}</a>
        <span class="faint">
          {isGroup(row) && ` · group of ${plural(row.total, 'job')}`}
          {tags && ` · ${oneLine(tags)}`}
        </span>
      </th>
      <td>
        <Status of={row.status} />
      </td>
      {isGroup(row) ? (
        <td>
          <CountsBar group={row} />
          <span class="faint">{countsText(row)}</span>
        </td>
      ) : (
        <td>
          {resultOf(row)}{' '}
          {row.warnings.length > 0 && (
            <span class="status warning">{plural(row.warnings.length, 'warning')}</span>
          )}
        </td>
      )}
      <td>{moment(row.createdAt)}</td>
      <td>{hasRun && duration(timesOf(row).ranSeconds)}</td>
      <td>{hasRun && `${row.usage.estimatedCostUsd.toFixed(4)} USD`}</td>
    </>
  );
}

export function JobTable(props: {
  rows: readonly Row[];
  sort?: string | null;
  box: (job: Job) => JSX.Element;
}): JSX.Element {
  const sort = props.sort ?? '-Submitted';
  const heads = Object.keys(SORT_KEYS).map((name) => (
    <th scope="col" aria-sort={sort === name ? 'ascending' : sort === `-${name}` ? 'descending' : undefined}>
      <button type="button" onClick={() => setQuery({ sort: sort === name ? `-${name}` : name })}>
        {name}
      </button>
    </th>
  ));
  return (
    <Table head={['', ...heads]}>
      {sorted(props.rows, sort).map((row) => (
        <tr key={row.id}>
          <td>{!isGroup(row) && props.box(row)}</td>
          <Cells row={row} />
        </tr>
      ))}
    </Table>
  );
}
