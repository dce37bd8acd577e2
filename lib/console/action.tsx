/** The buttons that change something on the plane. No slip of the hand sets one off. */
import './action.css';
import type { ComponentChildren, JSX } from 'preact';
import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { isOutage } from './connection';
import { Notice } from './elements';
import { asError, isRefusal } from './use-live';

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
