/** A job's log as it grows. */
import './job-log.css';
import type { JSX } from 'preact';
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { pause } from '../../client/core/pause';
import { pathOf } from '../../client/core/transport';
import type { Job, LogLine } from '../../client/core/types';
import { count, oneLine, plural } from '../../display/format';
import { type LogPage, logPageSchema } from '../../core/api/schemas';
import { nodesOf } from '../../display/job';
import { transportUntil } from '../api';
import { Choice, clockTime, Switch, Trouble } from '../elements';
import { setQuery } from '../route';
import { asError, isRefusal } from '../use-live';
import { LogWindow } from './log-window';

/** They are all kept in memory. */
const MAX_LINES = 500_000;
const POLL_MS = 1500;

interface Log {
  /** Which filter these lines have passed. */
  readonly of?: string;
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
        setLog({ ...now, of: [id, node, errors].join() });
        if (now.state === 'ended' || now.lines.length >= MAX_LINES || isRefusal(now.error)) return;
        if (now.error || (now.state && now.state !== 'more')) await pause(POLL_MS, signal);
        if (document.hidden && (now.error || now.state === 'caughtUp')) continue;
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

interface LinesProps {
  /** It may only grow. */
  readonly lines: readonly LogLine[];
  readonly labelOf: (line: LogLine) => string;
  readonly isWrapped: boolean;
}

/** Stays at the end while it is scrolled there. */
function Lines({ lines, labelOf, isWrapped }: LinesProps): JSX.Element {
  const box = useRef<HTMLDivElement>(null);
  const view = useRef<LogWindow>(null);
  useLayoutEffect(() => {
    const ended = new AbortController();
    if (box.current) view.current = new LogWindow(box.current, ended.signal);
    return () => ended.abort();
  }, []);
  useLayoutEffect(() => {
    const labelLength = lines[0] ? labelOf(lines[0]).length : 0;
    view.current?.show({
      count: lines.length,
      lengthOf: (index) => labelLength + (lines[index]?.text.length ?? 0),
      partsOf(index) {
        const line = lines[index];
        return line ? [labelOf(line), line.text.split('\t').map(oneLine).join('\t')] : ['', ''];
      },
    });
  }, [lines, isWrapped]);
  return (
    <div
      class={isWrapped ? 'log wrapped' : 'log'}
      ref={box}
      tabIndex={0}
      role="region"
      aria-label="Log lines"
    />
  );
}

function stateText({ lines, state, error }: Log): string {
  if (error) return 'interrupted';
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
  const isWrapped = !query.has('wrap');
  const labelOf = (line: LogLine): string =>
    `${clockTime(line.at)} ` +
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
        <Switch label="Errors only" name="errors" value="only" isOn={errors} />
        <Switch label="Wrap lines" name="wrap" value="off" isOn={isWrapped} isDefault />
        <span class="faint push" role="status">
          {search && `${count(shown.length)} of `}
          {plural(log.lines.length, 'line')}, {stateText(log)}
        </span>
      </div>
      {log.error && <Trouble error={log.error} />}
      {shown.length > 0 && (
        <Lines key={[log.of, search].join()} lines={shown} labelOf={labelOf} isWrapped={isWrapped} />
      )}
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
