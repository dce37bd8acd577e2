/** Runs a job again, as it was or with an edited spec. */
import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { z } from 'zod';
import type { Job, JobSpec } from '../../client/core/types';
import { client, transport } from '../api';
import { Action, Card, Loaded, Notice } from '../elements';
import { go, linkTo } from '../route';
import { asError, useLive } from '../use-live';

const TYPING_PAUSE_MS = 200;
const checkSchema = z.object({ spec: z.custom<JobSpec>().optional(), problems: z.array(z.string()) });
type Checked = z.infer<typeof checkSchema> & { text: string };

/** By job, so that edits outlast a look at another tab. */
const drafts = new Map<string, string>();

/** The last check, which may be of an earlier text. */
function useCheck(text: string): Checked | undefined {
  const [checked, setChecked] = useState<Checked>();
  useEffect(() => {
    let isCurrent = true;
    const check = () =>
      transport
        .request(checkSchema, 'POST', '/drafts/check', { body: text })
        .catch((thrown: unknown) => ({ problems: [asError(thrown).message] }))
        .then((found) => isCurrent && setChecked({ ...found, text }));
    const timer = setTimeout(() => void check(), TYPING_PAUSE_MS);
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [text]);
  return checked;
}

function Editor({ id, original }: { id: string; original: string }): JSX.Element {
  const [text, showText] = useState(drafts.get(id) ?? original);
  const setText = (next: string): void => {
    drafts.set(id, next);
    showText(next);
  };
  const checked = useCheck(text);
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
        />
        {isEdited && (
          <button type="button" onClick={() => setText(original)}>
            Undo my edits
          </button>
        )}
        <p class="faint" role="status">
          {isEdited && spec && 'The spec is valid.'}
        </p>
      </div>
    </>
  );
}

export function RerunTab({ job: { id } }: { job: Job }): JSX.Element {
  const live = useLive(id, () => transport.request(z.string(), 'GET', `/drafts/${id}`));
  return (
    <Card title="Run again, as a new job">
      <Loaded live={live}>{(original) => <Editor id={id} original={original} />}</Loaded>
    </Card>
  );
}
