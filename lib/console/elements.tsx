/** What the views are built from. Text from jobs is only ever given to these as text. */
import type { ComponentChildren, JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { CatherdError } from '../client/core/error';
import type { Group, JobError } from '../client/core/types';
import { oneLine } from '../display/format';
import { countsText } from '../display/group';
import { link, setQuery } from './route';
import { asError, type Live } from './use-live';

interface Parent {
  readonly children?: ComponentChildren;
}

export const nameOf = ({ id, name, place }: { id: string; name?: string; place?: string }): string =>
  oneLine(name ?? place ?? '').trim() || id;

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

export function Trouble({ error, isStale }: { error: Error; isStale?: boolean }): JSX.Element {
  const { status = 500 } = error instanceof CatherdError ? error : {};
  return (
    <Notice tone="failed" title={status === 404 ? 'Not found' : status < 500 ? 'Refused' : 'Cut off'}>
      <p>
        {error.message} {isStale && 'What is shown may be out of date. This page keeps trying.'}
        {status >= 500 && ' If it lasts, start catherd console again.'}
        {status === 404 && <a href={link([])}>See all jobs.</a>}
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
      {error && <Trouble error={error} isStale={value !== undefined} />}
      {value !== undefined
        ? children(value)
        : !error && (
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
}): JSX.Element {
  return (
    <label>
      <span>{props.label}</span>
      <select
        aria-label={props.label}
        value={props.value ?? ''}
        onChange={({ currentTarget }) => setQuery({ [props.name]: currentTarget.value })}
      >
        {props.none && <option value="">{props.none}</option>}
        {props.options.map((option) => (
          <option value={option}>{option}</option>
        ))}
      </select>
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

interface ActionProps {
  readonly label: string;
  /** The words of a second button, for what cannot be undone. */
  readonly confirm?: string;
  readonly isPrimary?: boolean;
  readonly isDisabled?: boolean;
  readonly run: () => Promise<unknown>;
}

/** A button that changes something, once at a time, and shows a refusal beside itself. */
export function Action({ label, confirm, isPrimary, isDisabled, run }: ActionProps): JSX.Element {
  const [stage, setStage] = useState<'idle' | 'asking' | 'busy'>('idle');
  const [error, setError] = useState<Error>();
  const act = (): void => {
    setStage('busy');
    setError(undefined);
    void run()
      .catch((thrown: unknown) => setError(asError(thrown)))
      .finally(() => setStage('idle'));
  };
  const ask = (): void => setStage(stage === 'asking' ? 'idle' : 'asking');
  return (
    <>
      <button
        type="button"
        class={isPrimary ? 'primary' : undefined}
        disabled={isDisabled || stage === 'busy'}
        onClick={confirm ? ask : act}
      >
        {stage === 'asking' ? 'Leave it' : label}
      </button>
      {stage === 'asking' && (
        <button type="button" class="primary" onClick={act}>
          {confirm}
        </button>
      )}
      {error && <Trouble error={error} />}
    </>
  );
}
