/** Jobs and groups by their names, where a reply has only their ids. */
import { createContext, type JSX } from 'preact';
import { useContext } from 'preact/hooks';
import { pathOf } from '../../client/core/transport';
import type { Group } from '../../client/core/types';
import { type Chain, chainSchema, type Step } from '../../core/api/chain';
import { groupViewSchema } from '../../core/api/schemas';
import { isGroupId } from '../../core/records/ids';
import { client, transport } from '../api';
import { nameOf, Status } from '../elements';
import { linkTo } from '../route';
import { isRefusal, useLive } from '../use-live';

type Subject = Pick<Step, 'id' | 'name' | 'status'> & { readonly unlaunched?: unknown };

const ENDED = ['succeeded', 'failed', 'canceled', 'done', 'rejected', 'gone'];
export const hasEnded = ({ status }: Subject): boolean => ENDED.includes(status);

/** The steps that the page has read already. */
export const KnownSteps = createContext<readonly Step[]>([]);

export const readChain = (id: string): Promise<Chain> =>
  transport.request(chainSchema, 'GET', `/v1/chains/${encodeURIComponent(id)}`);

export const briefGroup = (id: string): Promise<Group> =>
  transport.request(groupViewSchema, 'GET', pathOf('groups', id), { query: { brief: true } });

/** A job without a record has no page, so an unlaunched one leads to its group's. */
export function StepLink({ of, isCurrent }: { of: Subject; isCurrent?: boolean }): JSX.Element {
  if (of.status === 'gone') return <span>{of.id}</span>;
  const href = linkTo(of.unlaunched === true ? of.id.replace(/-\d+$/, '') : of.id);
  return (
    <a href={href} title={of.id} aria-current={isCurrent ? 'step' : undefined}>
      {nameOf(of)}
    </a>
  );
}

export const NameAndStatus = ({ of }: { of: Subject }): JSX.Element => (
  <>
    <StepLink of={of} /> <Status of={of.status} />
  </>
);

function LookedUp({ id }: { id: string }): JSX.Element {
  // Only its chain tells of a job that has no record yet.
  const unlaunched = async (error: unknown): Promise<Subject> => {
    if (!isRefusal(error)) throw error;
    return (await readChain(id)).steps[0] ?? { id, status: 'gone' };
  };
  const read = (): Promise<Subject> => (isGroupId(id) ? briefGroup(id) : client.getJob(id).catch(unlaunched));
  const { value } = useLive(id, read, { isBusy: (one) => !hasEnded(one), isSettled: hasEnded });
  // Where it cannot be read, its own page says why.
  return value ? <NameAndStatus of={value} /> : <a href={linkTo(id)}>{id}</a>;
}

/** A link to a job or a group by its name, with its status as it changes. */
export function Named({ id }: { id: string }): JSX.Element {
  const step = useContext(KnownSteps).find((one) => one.id === id);
  return step ? <NameAndStatus of={step} /> : <LookedUp id={id} />;
}

const MAX_NAMED = 8;

/** The last few of these, one to a line, since each may take a request. */
export const NamedList = ({ ids }: { ids: readonly string[] }): JSX.Element => (
  <>
    {ids.length > MAX_NAMED && <div class="faint">{ids.length - MAX_NAMED} more, and then:</div>}
    {ids.slice(-MAX_NAMED).map((id) => (
      <div key={id}>
        <Named id={id} />
      </div>
    ))}
  </>
);

/** A spec's text, in which the ids of the chain's steps are links by their names. */
export function WithNames({ text }: { text: string }): JSX.Element {
  const steps = useContext(KnownSteps);
  const pieces = text.split(/(?<=^|job:|, )([jg][a-z0-9]{20}(?:-\d+)?)\b/).map((piece) => {
    const step = steps.find(({ id }) => id === piece);
    return step ? <StepLink of={step} /> : piece;
  });
  return <>{pieces}</>;
}
