/** Why a group's jobs failed. A link only ever lists them, and whatever starts jobs asks first. */
import './group-failures.css';
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Group } from '../../client/core/types';
import { OTHER_CAUSES } from '../../core/records/tally';
import { count, plural } from '../../display/format';
import { Action } from '../action';
import { client } from '../api';
import { Card, Table } from '../elements';
import { go, linkTo, linkWith } from '../route';
import { onlyFilters } from './job-filters';

type Failure = NonNullable<Group['failures']>[number];

function Rerun({ group, budget, failure }: { group: Group; budget: string; failure?: Failure }): JSX.Element {
  const maxUsd = group.maxUsd === undefined ? undefined : Number(budget);
  const jobs = plural(failure?.count ?? group.counts.failed, 'job');
  const consequence = [
    `Starts ${group.reruns ? 'up to ' : ''}${jobs} as a new group${maxUsd === undefined ? '' : `, with a budget of ${maxUsd} USD`}.`,
    group.reruns && 'Those that a rerun has mended are left out.',
  ];
  return (
    <Action
      isPrimary={!failure}
      isDisabled={maxUsd !== undefined && !(maxUsd > 0)}
      label={failure ? 'Rerun these' : 'Rerun the failed jobs'}
      confirm={`Rerun ${jobs}`}
      consequence={consequence.filter(Boolean).join(' ')}
      run={async () =>
        go(linkTo((await client.rerunGroup(group.id, { like: failure?.exampleJobId, maxUsd })).id))
      }
    />
  );
}

function Cause({ failure, children }: { failure: Failure; children?: JSX.Element | false }): JSX.Element {
  const isOne = failure.cause !== OTHER_CAUSES;
  const filter: Record<string, string> = isOne ? { like: failure.exampleJobId } : { status: 'failed' };
  return (
    <tr>
      <td>{count(failure.count)}</td>
      <td>{failure.code}</td>
      <td class="wrap">
        <code>{failure.cause}</code>
      </td>
      <td>
        <div class="row">
          <a
            href={linkWith(onlyFilters(filter))}
            onClick={() => document.getElementById('jobs')?.scrollIntoView()}
          >
            {isOne ? 'List these' : 'List all failed'}
          </a>
          <a href={linkTo(failure.exampleJobId)}>Example</a>
          {isOne && children}
        </div>
      </td>
    </tr>
  );
}

export function Failures({ group }: { group: Group }): JSX.Element {
  const { maxUsd, partsOf, failures = [] } = group;
  const [budget, setBudget] = useState(String(maxUsd));
  return (
    <Card title="Failures by cause">
      <div class="causes">
        <Table head={['Jobs', 'Code', 'Cause', '']}>
          {failures.map((failure) => (
            <Cause key={failure.exampleJobId} failure={failure}>
              {failures.length > 1 && !partsOf && <Rerun group={group} budget={budget} failure={failure} />}
            </Cause>
          ))}
        </Table>
      </div>
      <div class="row">
        {maxUsd !== undefined && (
          <label>
            The rerun's budget, in USD{' '}
            <input
              type="number"
              min="0"
              step="any"
              value={budget}
              onInput={({ currentTarget }) => setBudget(currentTarget.value)}
            />
          </label>
        )}
        {partsOf ? (
          <a class="button" href={linkTo(partsOf, 'rerun')}>
            Run their job again
          </a>
        ) : (
          <Rerun group={group} budget={budget} />
        )}
      </div>
    </Card>
  );
}
