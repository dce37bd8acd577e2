/** A list's filters, which are kept in the URL. */
import type { JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { CatherdError } from '../../client/core/error';
import type { JobFilter } from '../../client/core/types';
import { parseSince, parseTag, SINCE_FORMS } from '../../core/api/filter-text';
import { JOB_STATUSES } from '../../core/records/job';
import { Choice } from '../elements';
import { setQuery } from '../route';

const TYPING_PAUSE_MS = 300;
const FIELDS = {
  tag: { label: 'Tag', example: 'key=value' },
  code: { label: 'Error code', example: 'OUT_OF_MEMORY' },
  since: { label: 'Since', example: '12h, 7d or a date' },
};
/** These have no field, and come from links. */
const CHIPS = { like: 'Failed like', name: 'Named exactly' };

export const FILTERS = ['search', 'status', ...Object.keys(FIELDS), ...Object.keys(CHIPS)];
/** The changes to a URL that leave only these filters, and the first of the rows. */
export const onlyFilters = (kept: Record<string, string> = {}): Record<string, string | undefined> => ({
  ...Object.fromEntries([...FILTERS, 'rows'].map((name) => [name, undefined])),
  ...kept,
});

export function filterOf(query: URLSearchParams): JobFilter {
  const given = (field: string): string | undefined => query.get(field)?.trim() || undefined;
  const [tag, since] = [given('tag'), given('since')];
  const [pair, from] = [tag ? parseTag(tag) : undefined, since ? parseSince(since, Date.now()) : undefined];
  const complaint =
    tag && !pair ? 'A tag must be KEY=VALUE.' : since && !from && `"Since" must be ${SINCE_FORMS}.`;
  if (complaint) throw new CatherdError('BAD_REQUEST', complaint, { status: 400 });
  return {
    search: given('search'),
    name: given('name'),
    like: given('like'),
    code: given('code')?.toUpperCase(),
    status: JOB_STATUSES.find((one) => one === given('status')),
    since: from,
    tags: pair && Object.fromEntries([pair]),
  };
}

interface FieldProps {
  readonly name: string;
  readonly label: string;
  readonly example: string;
  readonly query: URLSearchParams;
}

/** Takes effect on Enter, or when it is left. A search does so at each pause in typing too, since half of one is no mistake. */
function Field({ name, label, example, query }: FieldProps): JSX.Element {
  const value = query.get(name) ?? '';
  const [text, setText] = useState(value);
  const applied = useRef(value);
  const apply = (typed: string): void => {
    if (typed !== applied.current) setQuery({ [name]: (applied.current = typed), rows: undefined });
  };
  useEffect(() => {
    if (value !== applied.current) setText((applied.current = value));
  }, [value]);
  useEffect(() => {
    if (name !== 'search') return undefined;
    const view = location.hash.split('?')[0];
    const timer = setTimeout(() => location.hash.split('?')[0] === view && apply(text), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [text]);
  return (
    <label class={name === 'search' ? 'search' : undefined}>
      <span>{label}</span>
      <input
        type="search"
        placeholder={example}
        spellcheck={false}
        value={text}
        onInput={({ currentTarget }) => setText(currentTarget.value)}
        onChange={({ currentTarget }) => apply(currentTarget.value)}
      />
    </label>
  );
}

/** `cause` is that of the job that `like` names, where it is known. */
export const Filters = ({ query, cause }: { query: URLSearchParams; cause?: string }): JSX.Element => (
  <div class="row fields filters">
    <Field name="search" label="Name or id" example="Search for any part of it" query={query} />
    <Choice label="Status" name="status" value={query.get('status')} options={JOB_STATUSES} none="any" />
    {Object.entries(FIELDS).map(([name, field]) => (
      <Field key={name} name={name} {...field} query={query} />
    ))}
    {Object.entries(CHIPS)
      .filter(([name]) => query.get(name))
      .map(([name, label]) => (
        <button
          type="button"
          class="chip"
          title="Remove this filter"
          onClick={() => setQuery({ [name]: undefined })}
        >
          <span>{name === 'like' && cause ? `Cause: ${cause}` : `${label} ${query.get(name)}`}</span> ×
        </button>
      ))}
  </div>
);
