/** What the views are built from. Text from jobs is only ever given to these as text. */
import type { ComponentChildren, JSX } from 'preact';
import { useEffect, useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Group, JobError } from '../client/core/types';
import { oneLine } from '../display/format';
import { countsText } from '../display/group';
import { isOutage, reportOutage } from './connection';
import { link, setQuery } from './route';
import { asError, isRefusal, type Live } from './use-live';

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

/** The second click of a double click, and the repeats of a held key, are no decision. */
const deliberately = (act: () => void) => ({
  onClick: ({ detail }: MouseEvent) => void (detail <= 1 && act()),
  onKeyDown: (event: KeyboardEvent) => void (event.repeat && event.key === 'Enter' && event.preventDefault()),
});

interface QuestionProps {
  /** The button that asks. The question opens beside it, never under a pointer that has just clicked it. */
  readonly opener: Element;
  readonly confirm: string;
  readonly consequence: string;
  readonly onAnswer: (isYes: boolean) => void;
}

/** The browser's own dialog: it holds the keyboard, starts on the harmless answer, and closes on Escape. */
function Question({ opener, confirm, consequence, onAnswer }: QuestionProps): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const place = (): void => {
      if (!dialog.current) return;
      const { offsetWidth, offsetHeight, style } = dialog.current;
      const { top, right, bottom } = opener.getBoundingClientRect();
      const fitsBelow = bottom + offsetHeight + 16 < innerHeight;
      style.top = `${Math.max(8, fitsBelow ? bottom + 8 : Math.min(top, innerHeight) - offsetHeight - 8)}px`;
      style.left = `${Math.max(8, right - offsetWidth)}px`;
    };
    dialog.current?.showModal();
    place();
    addEventListener('resize', place);
    return () => removeEventListener('resize', place);
  }, []);
  return (
    <dialog
      ref={dialog}
      role="alertdialog"
      aria-label={`${confirm}?`}
      aria-describedby={id}
      onClose={({ currentTarget }) => onAnswer(currentTarget.returnValue === 'yes')}
    >
      <p id={id}>{consequence}</p>
      <div class="row">
        <button type="button" {...deliberately(() => dialog.current?.close())}>
          Leave it
        </button>
        <button type="button" class="primary" {...deliberately(() => dialog.current?.close('yes'))}>
          {confirm}
        </button>
      </div>
    </dialog>
  );
}

const ActionFailure = ({ error }: { error: Error }): JSX.Element => (
  <Notice tone="failed" title={isRefusal(error) ? 'Refused' : 'Not confirmed'}>
    <p>
      {isOutage(error)
        ? 'The plane did not confirm this. It is safe to try again: it will not be done twice.'
        : error.message}
    </p>
  </Notice>
);

interface ActionProps {
  readonly label: string;
  /** Its words while it works, where that takes a while. */
  readonly busyLabel?: string;
  /** With this, the button only asks, and these are the words of the one that acts. */
  readonly confirm?: string;
  /** What the question says will happen. */
  readonly consequence?: string;
  readonly isPrimary?: boolean;
  readonly isDisabled?: boolean;
  readonly run: () => Promise<unknown>;
  /** A remark beside the button, which gives way to a failure. */
  readonly children?: ComponentChildren;
}

/** A button that changes something, once at a time, and shows a failure beside itself. */
export function Action(props: ActionProps): JSX.Element {
  const { label, confirm, consequence = 'This cannot be undone.', isPrimary, isDisabled, run } = props;
  const button = useRef<HTMLButtonElement>(null);
  const [stage, setStage] = useState<'idle' | 'asking' | 'busy'>('idle');
  const [error, setError] = useState<Error>();
  const act = (): void => {
    setStage('busy');
    setError(undefined);
    void run()
      .catch((thrown: unknown) => setError(asError(thrown)))
      .finally(() => setStage('idle'));
  };
  const press = (): void => {
    if (stage !== 'idle') return;
    if (confirm) setStage('asking');
    else act();
  };
  // A button that has done its work may go, and the keyboard must not go with it.
  useLayoutEffect(
    () => () => {
      if (document.activeElement === button.current)
        button.current?.closest('main')?.focus({ preventScroll: true });
    },
    [],
  );
  return (
    <>
      <button
        ref={button}
        type="button"
        class={isPrimary ? 'primary' : undefined}
        disabled={isDisabled}
        aria-disabled={stage === 'busy' || undefined}
        aria-haspopup={confirm ? 'dialog' : undefined}
        {...deliberately(press)}
      >
        {(stage === 'busy' && props.busyLabel) || label}
      </button>
      {stage === 'asking' && confirm && button.current && (
        <Question
          opener={button.current}
          confirm={confirm}
          consequence={consequence}
          onAnswer={(isYes) => (isYes ? act() : setStage('idle'))}
        />
      )}
      {error ? <ActionFailure error={error} /> : props.children}
    </>
  );
}
