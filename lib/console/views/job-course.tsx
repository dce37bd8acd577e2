/** How a job stands: its progress, what it waits for, or why it failed and what became of that. */
import type { JSX } from 'preact';
import { useContext } from 'preact/hooks';
import type { Job } from '../../client/core/types';
import type { Step } from '../../core/api/chain';
import { isFinal, OVER_BUDGET } from '../../core/records/job';
import { awaitsParts, progressOf } from '../../display/job';
import { client } from '../api';
import { ErrorNotice, Notice } from '../elements';
import { linkTo } from '../route';
import { useLive } from '../use-live';
import { hasMap } from './job-map';
import { KnownSteps, NameAndStatus, NamedList, StepLink } from './named';

const DEPENDENCY_FAILED = 'DEPENDENCY_FAILED';
/** Of a long way back to the first cause, so many steps are named at either end. */
const TRAIL_ENDS = 4;

function Progress({ job }: { job: Job }): JSX.Element {
  const { text, share } = progressOf(job);
  if (job.waitingFor)
    return (
      <Notice tone="running" title="It starts once these have succeeded">
        <NamedList ids={job.waitingFor} />
      </Notice>
    );
  return (
    <Notice tone="running" title={text}>
      {share !== undefined && <progress value={share} aria-label="Progress" />}
      {job.partsGroupId && awaitsParts(job) && (
        <p>
          The work is split into parts, which run side by side and are then joined. See them{' '}
          {hasMap(job) && <a href={linkTo(job.id, 'map')}>on the map</a>}
          {hasMap(job) && ' or '}
          <a href={linkTo(job.partsGroupId)}>in a list</a>.
        </p>
      )}
    </Notice>
  );
}

const cannotSucceed = ({ status, counts }: Step): boolean =>
  ['failed', 'canceled', 'rejected', 'gone'].includes(status) || !!counts?.failed || !!counts?.canceled;

/** What failed a step: one that it waited for or, for a group, one of its jobs. Those that failed by themselves come first. */
function culpritsOf(step: Step, steps: readonly Step[]): Step[] {
  const isGroup = step.kind === 'group' && step.status !== 'canceled' && !step.errorCode;
  if (!isGroup && step.errorCode !== DEPENDENCY_FAILED) return [];
  const isLed = ({ errorCode }: Step): number => Number(errorCode === DEPENDENCY_FAILED);
  return steps
    .filter((one) => (isGroup ? one.groupId === step.id : step.needs.includes(one.id)) && cannotSucceed(one))
    .sort((a, b) => isLed(a) - isLed(b));
}

/** From the step that the job's error names, back to the first cause. */
function trailOf({ id, error }: Job, steps: readonly Step[]): Step[] {
  const needs = steps.find((step) => step.id === id)?.needs ?? [];
  const named = new Set(error?.message.split(/[\s,]/));
  const trail: Step[] = [];
  let step = steps.find((one) => needs.includes(one.id) && named.has(one.id));
  for (; step; [step] = culpritsOf(step, steps)) trail.push(step);
  return trail;
}

function FirstCause({ of }: { of: Step }): JSX.Element {
  const job = useLive(of.id, () => client.getJob(of.id)).value;
  return (
    <>
      {job?.error && (
        <>
          <pre>{job.error.message}</pre>
          <p>
            <strong>What to do:</strong> {job.error.remedy} <a href={linkTo(of.id, 'log')}>Read its log</a>
          </p>
        </>
      )}
      {job?.reruns ? (
        <>
          <p>It has been run again. A rerun of the step after it waits for the newest run:</p>
          <NamedList ids={job.reruns} />
        </>
      ) : (
        <p>
          To go on, <a href={linkTo(of.id, 'rerun')}>run it again</a>, and then the steps after it, in their
          order.{' '}
          {job?.error && of.groupId && (
            <a href={linkTo(of.groupId)}>Its group can rerun all its failed jobs at once.</a>
          )}
        </p>
      )}
    </>
  );
}

function FailedDependency({ trail, first }: { trail: readonly Step[]; first: Step }): JSX.Element {
  const isSkipped = (i: number): boolean => i >= TRAIL_ENDS && i < trail.length - TRAIL_ENDS;
  const isCut = first.errorCode === DEPENDENCY_FAILED;
  return (
    <Notice tone="failed" title={DEPENDENCY_FAILED}>
      <p>It never started, since what it waited for did not succeed.</p>
      <ol aria-label="Back to the first cause">
        {trail.map((step, i) =>
          isSkipped(i) ? (
            i === TRAIL_ENDS && <li>And so on, through {trail.length - 2 * TRAIL_ENDS} more</li>
          ) : (
            <li key={step.id} value={i + 1}>
              {i === 0
                ? 'It waited for'
                : trail[i - 1]?.kind === 'group'
                  ? 'That has the job'
                  : 'That waited for'}{' '}
              {step.kind === 'group' && 'the group '}
              <NameAndStatus of={step} /> {step.errorCode !== DEPENDENCY_FAILED && step.errorCode}
            </li>
          ),
        )}
      </ol>
      <p>
        {isCut ? 'The first cause lies further back. Go on at' : 'The first cause is'}{' '}
        <strong>
          <StepLink of={first} />
        </strong>
        {first.status === 'gone' ? ', of which there is no record any more.' : '.'}
      </p>
      {!isCut && first.kind && first.kind !== 'group' && !first.unlaunched && <FirstCause of={first} />}
    </Notice>
  );
}

export function Course({ job }: { job: Job }): JSX.Element | null {
  const steps = useContext(KnownSteps);
  const trail = job.error?.code === DEPENDENCY_FAILED ? trailOf(job, steps) : [];
  const first = trail.at(-1);
  if (first) return <FailedDependency trail={trail} first={first} />;
  return (
    <>
      {!isFinal(job.status) && <Progress job={job} />}
      {job.error && (
        <ErrorNotice error={job.error}>
          <p class="row">
            <a href={linkTo(job.id, 'log')}>Read the log</a>
            {job.partsGroupId && <a href={linkTo(job.partsGroupId)}>See its parts</a>}
            {job.error.code === OVER_BUDGET && <a href={linkTo(job.id, 'spending')}>See what it spent</a>}
          </p>
        </ErrorNotice>
      )}
    </>
  );
}

export const Warnings = ({ job }: { job: Job }): JSX.Element => (
  <>
    {job.warnings.map(({ code, message }) => (
      <Notice tone="warning" title={code}>
        <p>{message}</p>
      </Notice>
    ))}
  </>
);
