/** What the views are built from. Text from jobs is only ever given to these as text. */
import type { ComponentChildren, JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import type { Group, JobError } from '../client/core/types';
import { oneLine } from '../display/format';
import { countsText } from '../display/group';
import { isOutage, reportOutage } from './connection';
import { link, setQuery } from './route';
import { isRefusal, type Live } from './use-live';

interface Parent {
  readonly children?: ComponentChildren;
}

export const nameOf = ({ id, name, place }: { id: string; name?: string; place?: string }): string =>
  oneLine(name ?? place ?? '').trim() || id;

/** In UTC, like every time that catherd shows. */
export const clockTime = (iso: string): string => `${iso.slice(11, 19)} UTC`;

export const Status = ({ of }: { of: string }): JSX.Element => <span class={`status ${of}`}>{of}</span>;

export function Title({ text, children }: Parent & { text: string }): JSX.Element {
  useEffect(() => void (document.title = `${text} · catherd`), [text]);
  return (
    <div class="row">
      <h1>{text}</h1>
      {children}
    </div>
  );
}

export const Card = ({ title, children }: Parent & { title: string }): JSX.Element => (
  <section aria-label={title}>
    <h2>{title}</h2>
    {children}
  </section>
);

export const Notice = ({
  tone,
  title,
  children,
}: Parent & { tone: 'failed' | 'warning' | 'running'; title: string }): JSX.Element => (
  <div class={`notice ${tone}`} role={tone === 'failed' ? 'alert' : 'status'}>
    <strong>{title}</strong>
    {children}
  </div>
);

export const ErrorNotice = ({ error, children }: Parent & { error: JobError }): JSX.Element => (
  <Notice tone="failed" title={error.code}>
    <pre>{error.message}</pre>
    <p>
      <strong>What to do:</strong> {error.remedy}
    </p>
    {children}
  </Notice>
);

/** Why a read failed. An outage is left to the page's one notice. */
export function Trouble({ error }: { error: Error }): JSX.Element | null {
  useEffect(() => (isOutage(error) ? reportOutage(error) : undefined), [error]);
  if (isOutage(error)) return null;
  const isMissing = isRefusal(error) && error.status === 404;
  return (
    <Notice tone="failed" title={isMissing ? 'Not found' : isRefusal(error) ? 'Refused' : 'Cannot be shown'}>
      <p>
        {error.message} {isMissing && <a href={link([])}>See all jobs.</a>}
      </p>
    </Notice>
  );
}

export function Loaded<T>({
  live: { value, error },
  children,
}: {
  live: Live<T>;
  children: (value: T) => ComponentChildren;
}): JSX.Element {
  return (
    <>
      {error && <Trouble error={error} />}
      {value !== undefined
        ? children(value)
        : (!error || isOutage(error)) && (
            <p class="faint" role="status">
              Loading…
            </p>
          )}
    </>
  );
}

/** Those without a value are left out. */
export const Facts = ({ of }: { of: readonly (readonly [string, ComponentChildren])[] }): JSX.Element => (
  <dl>{of.flatMap(([label, value]) => (value === undefined ? [] : [<dt>{label}</dt>, <dd>{value}</dd>]))}</dl>
);

export const Table = ({
  head,
  children,
}: Parent & { head: readonly (string | JSX.Element)[] }): JSX.Element => (
  <div class="scroll">
    <table>
      <thead>
        <tr>{head.map((cell) => (typeof cell === 'string' ? <th scope="col">{cell}</th> : cell))}</tr>
      </thead>
      <tbody>{children}</tbody>
    </table>
  </div>
);

export const Tabs = ({
  label,
  tabs,
  current,
}: {
  label: string;
  tabs: Record<string, string>;
  current: string;
}): JSX.Element => (
  <nav aria-label={label}>
    {Object.entries(tabs).map(([text, href]) => (
      <a href={href} aria-current={text.toLowerCase() === current ? 'page' : undefined}>
        {text}
      </a>
    ))}
  </nav>
);

/** A choice that is kept in the URL, under `name`. With `none`, it can also be left open. */
export function Choice(props: {
  label: string;
  name: string;
  value?: string | null;
  options: readonly string[];
  none?: string;
  /** Another setting, which held only for the last choice. */
  resets?: string;
}): JSX.Element {
  return (
    <label>
      <span>{props.label}</span>
      <select
        aria-label={props.label}
        value={props.value ?? ''}
        onChange={({ currentTarget }) =>
          setQuery({ [props.name]: currentTarget.value, ...(props.resets && { [props.resets]: undefined }) })
        }
      >
        {props.none && <option value="">{props.none}</option>}
        {props.options.map((option) => (
          <option value={option}>{option}</option>
        ))}
      </select>
    </label>
  );
}

/** A setting that is kept in the URL: as `name=value` while it differs from its default. */
export function Switch(props: {
  label: string;
  name: string;
  value: string;
  isOn: boolean;
  isDefault?: boolean;
}): JSX.Element {
  const { label, name, value, isOn, isDefault = false } = props;
  return (
    <label>
      <input
        type="checkbox"
        checked={isOn}
        onChange={() => setQuery({ [name]: isOn === isDefault ? value : undefined })}
      />{' '}
      {label}
    </label>
  );
}

export const CountsBar = ({ group }: { group: Group }): JSX.Element => (
  <div class="bar" role="img" aria-label={countsText(group)}>
    {(['succeeded', 'failed', 'canceled', 'running', 'waiting'] as const)
      .filter((status) => group.counts[status] > 0)
      .map((status) => (
        <span class={status} style={{ width: `${(100 * group.counts[status]) / group.total}%` }} />
      ))}
  </div>
);
