/** A chain as one picture: a box for each step, and an arrow from each to those that wait for it. */
import './chain.css';
import type { JSX } from 'preact';
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { Group } from '../../client/core/types';
import type { Chain, Step } from '../../core/api/chain';
import { JOB_STATUSES } from '../../core/records/job';
import { count, plural } from '../../display/format';
import { Card, nameOf, Status } from '../elements';
import { linkTo } from '../route';
import { useLive } from '../use-live';
import { type Box, layOut } from './chain-layout';
import { hasEnded, NameAndStatus, readChain, StepLink } from './named';

/** A larger chain takes many reads, so it is asked for seldom. */
const MAX_BUSY_STEPS = 40;
const WORST_FIRST = ['failed', 'canceled', 'running', 'waiting', 'queued', 'succeeded'];

const isBusy = ({ steps }: Chain): boolean =>
  steps.length <= MAX_BUSY_STEPS && steps.some(({ needs }) => needs.length > 0) && !steps.every(hasEnded);

/** It is read again at once when `version` changes. */
export const useChain = (id: string, version: string): Chain | undefined =>
  useLive(id, () => readChain(id), { isBusy, version }).value;

function Counts({ of }: { of: (status: (typeof JOB_STATUSES)[number]) => number }): JSX.Element {
  return (
    <span class="chain-counts">
      {JOB_STATUSES.filter((status) => of(status) > 0).map((status) => (
        <span class={`status ${status}`}>{`${count(of(status))} ${status}`} </span>
      ))}
    </span>
  );
}

function OneStep({ step, isCurrent }: { step: Step; isCurrent: boolean }): JSX.Element {
  const { kind, status, counts, errorCode, rerunOf, unlaunched } = step;
  const notes = [kind ?? 'no record any more', rerunOf && 'rerun', unlaunched && 'not launched'];
  return (
    <>
      <StepLink of={step} isCurrent={isCurrent} />
      <span>
        <Status of={status} /> <small>{notes.filter(Boolean).join(', ')}</small>
      </span>
      {counts && <Counts of={(one) => counts[one]} />}
      {errorCode && <small>{errorCode.toLowerCase().replaceAll('_', ' ')}</small>}
    </>
  );
}

function ManySteps({ steps }: { steps: readonly Step[] }): JSX.Element {
  const rankOf = ({ status }: Step): number => WORST_FIRST.indexOf(status);
  const [first = { id: '' }] = steps;
  return (
    <>
      <details>
        <summary>
          {nameOf(first)} and {count(steps.length - 1)} more
        </summary>
        <ul>
          {steps
            .toSorted((a, b) => rankOf(a) - rankOf(b))
            .map((step) => (
              <li key={step.id}>
                <NameAndStatus of={step} />
              </li>
            ))}
        </ul>
      </details>
      <Counts of={(status) => steps.filter((step) => step.status === status).length} />
    </>
  );
}

function Unread({ of: { groupId, name, counts } }: { of: Chain['unread'][number] }): JSX.Element {
  const total = JOB_STATUSES.reduce((sum, status) => sum + counts[status], 0);
  return (
    <>
      <a href={linkTo(groupId)}>
        {plural(total, 'more job')} of {nameOf({ id: groupId, name })}
      </a>
      <Counts of={(status) => counts[status]} />
      <small>Their links are not drawn</small>
    </>
  );
}

/** What the arrows say, for a screen reader. */
function afterText(steps: readonly Step[], chain: Chain): string {
  const needs = new Set(steps.flatMap((step) => step.needs));
  const names = chain.steps.filter(({ id }) => needs.has(id)).map(nameOf);
  const more = names.length > 5 ? ` and ${count(names.length - 5)} more` : '';
  return names.length > 0 ? `After ${names.slice(0, 5).join(', ')}${more}` : '';
}

function StepBox({ box, chain, currentId }: { box: Box; chain: Chain; currentId: string }): JSX.Element {
  const { key, steps, unread } = box;
  const [first] = steps;
  if (!first && !unread) return <div class="chain-lane" data-key={key} />;
  const only = steps.length === 1 ? first : undefined;
  const classes = ['chain-box', only?.status, only?.id === currentId && 'current', unread && 'unread'];
  return (
    <div class={classes.filter(Boolean).join(' ')} role="listitem" data-key={key}>
      {unread && <Unread of={unread} />}
      {only && <OneStep step={only} isCurrent={only.id === currentId} />}
      {steps.length > 1 && <ManySteps steps={steps} />}
      <span class="chain-spoken">{afterText(steps, chain)}</span>
    </div>
  );
}

/** The path of all arrows. The browser has placed the boxes: across a wide window, and down a narrow one. */
function arrowsIn(picture: HTMLElement, levels: readonly Box[][]): string {
  const isDown = getComputedStyle(picture).flexDirection === 'column';
  const places = new Map(
    [...picture.querySelectorAll<HTMLElement>('[data-key]')].map((element) => {
      const { offsetLeft: x, offsetTop: y, offsetWidth: width, offsetHeight: height } = element;
      const place = isDown
        ? { start: y, end: y + height, middle: x + width / 2 }
        : { start: x, end: x + width, middle: y + height / 2 };
      return [element.dataset.key, place];
    }),
  );
  const at = (along: number, across: number): string =>
    isDown ? `${across},${along}` : `${along},${across}`;
  const arrows = levels.flat().flatMap(({ key, from, steps }) =>
    from.map((source) => {
      const [a, b] = [places.get(source), places.get(key)];
      if (!a || !b) return '';
      const [bend, tip] = [b.start - 7, b.start - 1];
      const half = (a.end + bend) / 2;
      const curve = `M${at(a.end, a.middle)}C${at(half, a.middle)} ${at(half, b.middle)} ${at(bend, b.middle)}`;
      if (steps.length === 0) return `${curve}L${at(b.end, b.middle)}`;
      return `${curve}L${at(tip, b.middle)}M${at(bend, b.middle - 4)}L${at(tip, b.middle)} ${at(bend, b.middle + 4)}`;
    }),
  );
  return arrows.join('');
}

function Picture({ levels, ...shown }: { levels: Box[][]; chain: Chain; currentId: string }): JSX.Element {
  const [frame, picture] = [useRef<HTMLDivElement>(null), useRef<HTMLDivElement>(null)];
  const [arrows, setArrows] = useState('');
  useLayoutEffect(() => {
    const { current } = picture;
    if (!current) return;
    const observer = new ResizeObserver(() => setArrows(arrowsIn(current, levels)));
    for (const element of [current, ...current.querySelectorAll('[data-key]')]) observer.observe(element);
    return () => observer.disconnect();
  }, [levels]);
  useEffect(() => {
    const [view, box] = [frame.current, picture.current?.querySelector<HTMLElement>('.current')];
    if (!view || !box) return;
    view.scrollLeft = box.offsetLeft - (view.clientWidth - box.offsetWidth) / 2;
    view.scrollTop = box.offsetTop - (view.clientHeight - box.offsetHeight) / 2;
  }, []);
  return (
    <div class="chain-frame" ref={frame}>
      <div class="chain" ref={picture} role="list">
        <svg aria-hidden="true">
          <path d={arrows} />
        </svg>
        {levels.map((boxes) => (
          <div class="chain-level" role="none">
            {boxes.map((box) => (
              <StepBox key={box.key} box={box} {...shown} />
            ))}
          </div>
        ))}
      </div>
    </div>
  );
}

/** Nothing, where no job waits for another. */
export function ChainCard({ chain, currentId }: { chain: Chain; currentId: string }): JSX.Element | null {
  const levels = useMemo(() => layOut(chain, currentId), [chain, currentId]);
  if (levels.length < 2) return null;
  return (
    <Card title="Chain">
      <Picture levels={levels} chain={chain} currentId={currentId} />
      {chain.isPartial && <p class="faint">These are the nearest steps. Open one to see any beyond it.</p>}
    </Card>
  );
}

export function GroupChain({ group }: { group: Group }): JSX.Element | null {
  const chain = useChain(group.id, group.status);
  return chain ? <ChainCard chain={chain} currentId={group.id} /> : null;
}
