/** Runs a job again, as it was or with an edited spec. */
import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { z } from 'zod';
import type { Job, JobSpec } from '../../client/core/types';
import { Action } from '../action';
import { client, transport, transportUntil } from '../api';
import { Card, Loaded, Notice, Trouble } from '../elements';
import { go, linkTo } from '../route';
import { isRefusal, type Live, useLive } from '../use-live';

const TYPING_PAUSE_MS = 200;
/** The console checks a spec itself, and at once. So a check that takes seconds is lost. */
const checker = transportUntil(undefined, 4000);
const checkSchema = z.object({ spec: z.custom<JobSpec>().optional(), problems: z.array(z.string()) });
type Checked = z.infer<typeof checkSchema> & { text: string };

/** By job, so that edits outlast a look at another tab. */
const drafts = new Map<string, string>();

/** The last check, which may be of an earlier text. */
function useCheck(text: string): Live<Checked> {
  const [paused, setPaused] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => setPaused(text), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [text]);
  const check = async (): Promise<Checked> => ({
    ...(await checker.request(checkSchema, 'POST', '/drafts/check', { body: paused, repeatable: true })),
    text: paused,
  });
  return useLive('check', check, { version: paused, isSettled: () => true });
}

function Editor({ id, original }: { id: string; original: string }): JSX.Element {
  const [text, showText] = useState(drafts.get(id) ?? original);
  const setText = (next: string): void => {
    drafts.set(id, next);
    showText(next);
  };
  const { value: checked, error } = useCheck(text);
  const isEdited = text !== original;
  const spec = checked?.text === text ? checked.spec : undefined;
  // The plane has the spec with its secrets, so an unchanged one need not be sent.
  const submit = async (): Promise<void> => {
    const job = await (isEdited && spec ? client.submitJob(spec) : client.rerunJob(id));
    drafts.delete(id);
    go(linkTo(job.id));
  };
  return (
    <>
      <textarea
        aria-label="Spec"
        spellcheck={false}
        value={text}
        onInput={({ currentTarget }) => setText(currentTarget.value)}
      />
      {isEdited && error && <Trouble error={error} />}
      {isEdited && !!checked?.problems.length && (
        <Notice tone="failed" title="This spec would be refused">
          {checked.problems.map((problem) => (
            <p>{problem}</p>
          ))}
        </Notice>
      )}
      <div class="row">
        {/* The key drops a refusal of an earlier text. */}
        <Action
          key={text}
          isPrimary
          label={isEdited ? 'Run the edited spec' : 'Run it unchanged'}
          isDisabled={isEdited && !spec}
          run={submit}
        >
          <p class="faint" role="status">
            {isEdited && spec && 'The spec is valid.'}
            {isEdited && checked?.text !== text && !isRefusal(error) && 'Checking the spec…'}
          </p>
        </Action>
        {isEdited && (
          <button type="button" class="push" onClick={() => setText(original)}>
            Undo my edits
          </button>
        )}
      </div>
    </>
  );
}

export function RerunTab({ job: { id } }: { job: Job }): JSX.Element {
  const live = useLive(id, () => transport.request(z.string(), 'GET', `/drafts/${id}`), {
    isSettled: () => true,
  });
  return (
    <Card title="Run again, as a new job">
      <Loaded live={live}>{(original) => <Editor id={id} original={original} />}</Loaded>
    </Card>
  );
}
