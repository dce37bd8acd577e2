/** A job's log as it grows. Only the lines in sight are drawn, so its length does not matter. */
import type { JSX } from 'preact';
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { pause } from '../../client/core/pause';
import { pathOf } from '../../client/core/transport';
import type { Job, LogLine } from '../../client/core/types';
import { count, oneLine, plural } from '../../display/format';
import { type LogPage, logPageSchema } from '../../core/api/schemas';
import { nodesOf } from '../../display/job';
import { transportUntil } from '../api';
import { Choice, Trouble } from '../elements';
import { setQuery } from '../route';
import { asError } from '../use-live';

/** As in app.css. */
const LINE_PIXELS = 20;
const LINES_DRAWN = 150;
const LINES_ABOVE = 30;
/** Browsers limit the height of a page. */
const MAX_LINES = 500_000;
const POLL_MS = 1500;

interface Log {
  readonly lines: readonly LogLine[];
  readonly state?: LogPage['state'];
  readonly error?: Error;
}

function useLog(id: string, node?: string, errors?: boolean): Log {
  const [log, setLog] = useState<Log>({ lines: [] });
  useEffect(() => {
    const ended = new AbortController();
    const { signal } = ended;
    const transport = transportUntil(signal);
    async function follow(): Promise<void> {
      let cursor: string | undefined;
      for (let now: Log = { lines: [] }; !signal.aborted;) {
        setLog(now);
        if (now.state === 'ended' || now.lines.length >= MAX_LINES) return;
        if (now.error || (now.state && now.state !== 'more')) await pause(POLL_MS, signal);
        if (document.hidden && now.state === 'caughtUp') continue;
        try {
          const page = await transport.request(logPageSchema, 'GET', pathOf('jobs', id, 'logs'), {
            query: { cursor, node, errors },
          });
          cursor = page.cursor;
          now = {
            lines: page.lines.length > 0 ? now.lines.concat(page.lines) : now.lines,
            state: page.state,
          };
        } catch (thrown) {
          now = { ...now, error: asError(thrown) };
        }
      }
    }
    // It fails only by being ended.
    follow().catch(() => undefined);
    return () => ended.abort();
  }, [id, node, errors]);
  return log;
}

/** Stays at the end while it is scrolled there. */
function Lines({
  lines,
  originOf,
}: {
  lines: readonly LogLine[];
  originOf: (line: LogLine) => string;
}): JSX.Element {
  const box = useRef<HTMLDivElement>(null);
  const isAtEnd = useRef(true);
  const [top, setTop] = useState(0);
  useLayoutEffect(() => {
    if (!box.current) return;
    if (isAtEnd.current) box.current.scrollTop = box.current.scrollHeight;
    setTop(box.current.scrollTop);
  }, [lines]);
  const onScroll = ({
    currentTarget: { scrollTop, scrollHeight, clientHeight },
  }: {
    currentTarget: HTMLElement;
  }): void => {
    isAtEnd.current = scrollTop + clientHeight >= scrollHeight - LINE_PIXELS;
    setTop(scrollTop);
  };
  const first = Math.max(
    0,
    Math.min(Math.floor(top / LINE_PIXELS) - LINES_ABOVE, lines.length - LINES_DRAWN),
  );
  return (
    <div class="log" ref={box} tabIndex={0} role="region" aria-label="Log lines" onScroll={onScroll}>
      <div style={{ height: `${lines.length * LINE_PIXELS}px`, paddingTop: `${first * LINE_PIXELS}px` }}>
        {lines.slice(first, first + LINES_DRAWN).map((line) => (
          <p>
            <span class="faint">
              {line.at.slice(11, 19)} {originOf(line)}
            </span>
            {line.text.split('\t').map(oneLine).join('\t')}
          </p>
        ))}
      </div>
    </div>
  );
}

function stateText({ lines, state }: Log): string {
  if (lines.length >= MAX_LINES) return 'read the rest with `catherd logs`';
  if (state === 'ended') return 'complete';
  return state === 'caughtUp' ? 'following' : 'loading…';
}

export function LogTab({ job, query }: { job: Job; query: URLSearchParams }): JSX.Element {
  const [node, errors] = [query.get('node') ?? undefined, query.has('errors')];
  const log = useLog(job.id, node, errors || undefined);
  const [search, setSearch] = useState(query.get('search') ?? '');
  const shown = useMemo(() => {
    const wanted = search.toLowerCase();
    return wanted ? log.lines.filter(({ text }) => text.toLowerCase().includes(wanted)) : log.lines;
  }, [log.lines, search]);
  const nodes = Array.from({ length: nodesOf(job) }, (_, i) => String(i));
  const originOf = (line: LogLine): string =>
    (job.attempts.length > 1 ? `attempt ${line.attempt} ` : '') +
    (nodes.length > 1 ? `node ${line.node} ` : '');
  const isAllRead = log.state === 'ended' || log.state === 'caughtUp';
  return (
    <section aria-label="Log">
      <div class="row fields">
        <label>
          <span>Search</span>
          <input
            value={search}
            onInput={({ currentTarget }) => setSearch(currentTarget.value)}
            onChange={() => setQuery({ search })}
          />
        </label>
        {nodes.length > 1 && <Choice label="Node" name="node" value={node} options={nodes} none="all" />}
        <label>
          <input
            type="checkbox"
            checked={errors}
            onChange={() => setQuery({ errors: errors ? undefined : 'only' })}
          />{' '}
          Errors only
        </label>
        <span class="faint push" role="status">
          {search && `${count(shown.length)} of `}
          {plural(log.lines.length, 'line')}, {stateText(log)}
        </span>
      </div>
      {log.error && <Trouble error={log.error} />}
      {shown.length > 0 && <Lines lines={shown} originOf={originOf} />}
      {shown.length === 0 && isAllRead && (
        <p>
          {search || errors
            ? 'No line matches.'
            : log.state === 'ended'
              ? 'The job has printed nothing.'
              : 'Lines will show here once the job prints some.'}
        </p>
      )}
    </section>
  );
}
