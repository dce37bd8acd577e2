/** What a job or a group has spent, against its budget. */
import './spending.css';
import type { JSX } from 'preact';
import type { Group, Job } from '../../client/core/types';
import { usdText } from '../../core/batch/cost';
import { finished, isUnderWay } from '../../core/records/group';
import { isFinal, OVER_BUDGET } from '../../core/records/job';
import { count, duration, plural } from '../../display/format';
import { attemptLabel, hardware, partsText, secondsBetween } from '../../display/job';
import { Card, ErrorNotice, Table } from '../elements';
import { linkTo } from '../route';
import { useLive } from '../use-live';
import { widthOf } from './job-figures';
import { briefGroup, NameAndStatus } from './named';

const NEAR_SHARE = 0.8;

interface Spent {
  readonly spentUsd: number;
  readonly maxUsd?: number;
  readonly isOpen: boolean;
  /** The field of a spec that sets the budget. */
  readonly field: string;
  readonly isUnpriced?: boolean;
}

function Meter({ spentUsd, maxUsd, isOpen, field, isUnpriced }: Spent): JSX.Element {
  const spent = <strong>{`${isUnpriced ? 'At least' : 'About'} ${usdText(spentUsd)}`}</strong>;
  if (maxUsd === undefined)
    return (
      <p>
        {spent}
        {isOpen && ' so far'}. It has no budget, which <code>{field}</code> sets.
      </p>
    );
  const [isOver, most] = [spentUsd > maxUsd, Math.max(spentUsd, maxUsd)];
  const rest = isOver ? `${usdText(spentUsd - maxUsd)} over` : `${usdText(maxUsd - spentUsd)} left`;
  const tone = isOver ? 'failed' : spentUsd > NEAR_SHARE * maxUsd ? 'warning' : 'running';
  return (
    <>
      <p>
        {spent} of a budget of {usdText(maxUsd)}: {count(Math.floor((100 * spentUsd) / maxUsd))}%, with {rest}
        .
      </p>
      <div class={`budget ${tone}`} aria-hidden="true">
        <div style={{ width: widthOf(spentUsd, most) }} />
        <span style={{ left: widthOf(maxUsd, most) }} />
      </div>
      {(isOver || isOpen) && (
        <p class="faint">
          Work that has passed its budget is stopped within about two minutes, and goes on costing until then.
        </p>
      )}
    </>
  );
}

const Basis = ({ usage }: { usage?: Job['usage'] }): JSX.Element => (
  <details class="faint">
    <summary>An estimate of the containers' cost on AWS, not a bill</summary>
    <p>
      {usage?.priceBasis} {usage?.unpriced && 'Some of its instances have no known price.'} A local plane
      costs nothing.
    </p>
  </details>
);

function Shares({ job }: { job: Job }): JSX.Element {
  const { attempts, parts, partsGroupId, usage } = job;
  const rows = attempts.map(({ startedAt, stoppedAt, estimatedCostUsd, error, ...attempt }) => (
    <tr>
      <th scope="row">
        Attempt {attemptLabel(attempt)} <span class="faint">{error?.code}</span>
      </th>
      <td>{estimatedCostUsd !== undefined && usdText(estimatedCostUsd)}</td>
      <td>
        {startedAt &&
          (stoppedAt || attempt.driver === 'running') &&
          duration(secondsBetween(startedAt, stoppedAt))}
      </td>
      <td class="wrap">
        {hardware(attempt.resources)}
        {attempt.usdPerHour !== undefined && `, at ${usdText(attempt.usdPerHour)} an hour`}
      </td>
    </tr>
  ));
  // Each of these is rounded to a millionth.
  const ofParts = attempts.reduce((rest, one) => rest - (one.estimatedCostUsd ?? 0), usage.estimatedCostUsd);
  const partsRow = parts && partsGroupId && (
    <tr>
      <th scope="row">
        <a href={linkTo(partsGroupId)}>{plural(parts.total, 'part')}</a>
      </th>
      <td>{usdText(Math.max(0, Number(ofParts.toFixed(5))))}</td>
      <td>{duration(secondsBetween(parts.startedAt, parts.endedAt))}</td>
      <td class="wrap">
        {partsText(job)}. The plan expected {usdText(parts.estimatedCostUsd)}
      </td>
    </tr>
  );
  const plans = attempts.filter(({ step }) => step === 'plan').length;
  return (
    <Card title="Where it went">
      {rows.length === 0 ? (
        <p>It ended before any attempt was made.</p>
      ) : (
        <Table head={['', 'Cost', 'Took', 'For']}>
          {[rows.slice(0, plans), partsRow, rows.slice(plans)]}
        </Table>
      )}
    </Card>
  );
}

function BudgetOfGroup({ id }: { id: string }): JSX.Element | null {
  const group = useLive(id, () => briefGroup(id), { isBusy: isUnderWay }).value;
  if (group?.maxUsd === undefined) return null;
  return (
    <Card title="Its group's budget">
      <p>
        It shares this with the other jobs of <NameAndStatus of={group} />
      </p>
      <Meter spentUsd={group.spentUsd ?? 0} maxUsd={group.maxUsd} isOpen={isUnderWay(group)} field="maxUsd" />
    </Card>
  );
}

export function SpendingTab({ job }: { job: Job }): JSX.Element {
  const { usage, spec, error, groupId, partOf } = job;
  return (
    <>
      {error?.code === OVER_BUDGET && <ErrorNotice error={error} />}
      <Card title="Spending">
        {partOf ? (
          <p>
            <strong>About {usdText(usage.estimatedCostUsd)}</strong>, which counts towards{' '}
            <a href={linkTo(partOf, 'spending')}>the whole job's spending</a>.
          </p>
        ) : (
          <Meter
            spentUsd={usage.estimatedCostUsd}
            maxUsd={spec.limits?.maxUsd}
            isOpen={!isFinal(job.status)}
            isUnpriced={usage.unpriced}
            field="limits.maxUsd"
          />
        )}
        <Basis usage={usage} />
      </Card>
      {groupId && !partOf && <BudgetOfGroup id={groupId} />}
      <Shares job={job} />
    </>
  );
}

/** Of a group that is under way, by the jobs that have ended. */
function Forecast({
  group: { usage, counts, total, maxUsd, uncounted = 0 },
}: {
  group: Group;
}): JSX.Element | null {
  const ended = finished(counts) - uncounted;
  if (!usage?.estimatedCostUsd || ended <= 0 || ended >= total) return null;
  const allUsd = (usage.estimatedCostUsd / ended) * total;
  return (
    <p>
      If the others cost as much as the {plural(ended, 'job')} that ended, all {count(total)} will cost about{' '}
      {usdText(allUsd)}
      {maxUsd !== undefined && allUsd > maxUsd ? <strong>, so the budget will stop it first.</strong> : '.'}
    </p>
  );
}

export function GroupSpending({ group }: { group: Group }): JSX.Element | null {
  const { usage, maxUsd, spentUsd = usage?.estimatedCostUsd ?? 0, partsOf, status } = group;
  const isOpen = isUnderWay(group);
  if (status === 'rejected') return null;
  return (
    <Card title="Spending">
      {partsOf ? (
        <p>
          <strong>About {usdText(spentUsd)}</strong>, which counts towards{' '}
          <a href={linkTo(partsOf, 'spending')}>the whole job's spending</a>.
        </p>
      ) : (
        <Meter
          spentUsd={spentUsd}
          maxUsd={maxUsd}
          isOpen={isOpen}
          isUnpriced={usage?.unpriced}
          field="maxUsd"
        />
      )}
      {isOpen && maxUsd === undefined && <p class="faint">Only the jobs that have ended are counted.</p>}
      {isOpen && !group.error && <Forecast group={group} />}
      <Basis usage={usage} />
    </Card>
  );
}
