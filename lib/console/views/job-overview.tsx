import type { ComponentChildren, JSX } from 'preact';
import type { Job } from '../../client/core/types';
import { cellsOf, compareJobs } from '../../display/comparison';
import { duration, moment } from '../../display/format';
import {
  attemptLabel,
  clockOf,
  hardware,
  partsText,
  scoreFacts,
  submitterOf,
  tagsText,
  timesOf,
} from '../../display/job';
import type { Download } from '../../core/api/schemas';
import { usdText } from '../../core/batch/cost';
import { OUTPUT_FILES } from '../../core/bucket/layout';
import { stripEscapes } from '../../core/diagnosis/redact';
import { kindOf } from '../../core/spec/spec';
import { fetchFile } from '../api';
import { Card, Facts, Loaded, Table } from '../elements';
import { linkTo } from '../route';
import { useLive } from '../use-live';
import { ChainCard, useChain } from './chain';
import { Course, Warnings } from './job-course';
import { fileNamed, useFiles } from './job-files';
import { Preview } from './job-preview';
import { resultViewOf } from './job-result';
import { KnownSteps, Named, NamedList, WithNames } from './named';
import { asDelivered } from './tuned';

const MAX_DUMP_BYTES = 1024 * 1024;

function ThreadDump({ file }: { file: Download }): JSX.Element {
  const read = async (): Promise<string> =>
    file.sizeBytes > MAX_DUMP_BYTES
      ? 'It is too large to show. Download it under Files.'
      : (await fetchFile(file.url)).text();
  return (
    <Card title="Thread dump">
      <p class="faint">Where each thread stood when the driver was stopped.</p>
      <Loaded live={useLive(file.url, read, { isSettled: () => true })}>
        {(text) => <pre>{stripEscapes(text)}</pre>}
      </Loaded>
    </Card>
  );
}

function Summary({ job }: { job: Job }): JSX.Element {
  const { id, groupId, partsGroupId, partOf, rerunOf, reruns } = job;
  const { ranSeconds, waitedSeconds } = timesOf(job);
  const [spent, maxUsd] = [usdText(job.usage.estimatedCostUsd), job.spec.limits?.maxUsd];
  const budget = maxUsd === undefined ? '' : `, of a budget of ${usdText(maxUsd)}`;
  const result = job.status === 'succeeded' && resultViewOf(job);
  return (
    <Card title="Summary">
      {result && (
        <p>
          <a href={linkTo(id, result.tab)}>{result.invitation}</a>
        </p>
      )}
      <Facts
        of={[
          ...scoreFacts(job).map(([name, value]) => [name, <strong>{value}</strong>] as const),
          ['id', id],
          [
            'group',
            groupId && (partOf ? <a href={linkTo(groupId)}>all the parts</a> : <Named id={groupId} />),
          ],
          ['parts', partsGroupId && <a href={linkTo(partsGroupId)}>{partsText(job)}</a>],
          ['part of', partOf && <Named id={partOf} />],
          ['rerun of', rerunOf && <Named id={rerunOf} />],
          ['rerun as', reruns && <NamedList ids={reruns} />],
          ['submitted', moment(job.createdAt)],
          ['submitted by', submitterOf(job)],
          ['time', `ran for ${duration(ranSeconds)}, waited for ${duration(waitedSeconds)}`],
          [
            'cost',
            <a
              href={linkTo(id, 'spending')}
            >{`${job.usage.unpriced ? 'at least' : 'about'} ${spent}${budget}`}</a>,
          ],
          ['tags', tagsText(job.tags)],
        ]}
      />
    </Card>
  );
}

function Spec({ job }: { job: Job }): JSX.Element {
  const delivered = useLive(job.id, () => asDelivered(job), { version: job.status, isSettled: () => true });
  const work = compareJobs([delivered.value ?? job]).filter(
    ({ section }) => section === 'parameters' || section === 'data',
  );
  const named = (text?: string): JSX.Element | undefined => (text ? <WithNames text={text} /> : undefined);
  return (
    <Card title="Spec">
      <Facts
        of={[
          ['kind', kindOf(job.spec).key],
          ...work.map((one) => [one.field, named(cellsOf(one)[0])] as const),
          ['after', named(job.spec.after?.join(', '))],
        ]}
      />
    </Card>
  );
}

/** The group of a job's parts has no name. */
function linkingParts({ partsGroupId }: Job, text: string): ComponentChildren {
  const [before, after] = partsGroupId ? text.split(`group ${partsGroupId}`) : [];
  if (!partsGroupId || after === undefined) return text;
  return [before, <a href={linkTo(partsGroupId)}>their group</a>, after];
}

const History = ({ job }: { job: Job }): JSX.Element => (
  <div class="columns">
    <Card title="Timeline">
      <Facts of={job.timeline.map(({ at, text }) => [clockOf(job, at), linkingParts(job, text)])} />
    </Card>
    <Card title="Attempts">
      {job.parts && (
        <p class="faint">The plan splits the work into parts, and the join puts their results together.</p>
      )}
      {job.attempts.length === 0 ? (
        <p>It ended before any was made.</p>
      ) : (
        <Table head={['#', 'Driver', 'Exit code', 'Error', 'Hardware']}>
          {job.attempts.map(({ number, step, driver, exitCode, error, resources }) => (
            <tr>
              <th scope="row">{attemptLabel({ number, step })}</th>
              <td>{driver}</td>
              <td>{exitCode}</td>
              <td class={error && 'wrap'}>
                {error && (
                  <details>
                    <summary>{error.code}</summary>
                    <pre>{error.message}</pre>
                  </details>
                )}
              </td>
              <td class="wrap">{hardware(resources)}</td>
            </tr>
          ))}
        </Table>
      )}
    </Card>
  </div>
);

export function OverviewTab({ job }: { job: Job }): JSX.Element {
  const files = useFiles(job, [OUTPUT_FILES.preview, OUTPUT_FILES.threadDump]).value;
  const [preview, dump] = [fileNamed(files, OUTPUT_FILES.preview), fileNamed(files, OUTPUT_FILES.threadDump)];
  // A part stands where its job does.
  const stepId = job.partOf ?? job.id;
  const chain = useChain(stepId, [job.status, job.waitingFor?.length, job.reruns?.length].join());
  const facts = [<Summary job={job} />, <Spec job={job} />];
  return (
    <KnownSteps.Provider value={chain?.steps ?? []}>
      <Course job={job} />
      <Warnings job={job} />
      {chain && <ChainCard chain={chain} currentId={stepId} />}
      <div class="columns">
        {preview && <Preview job={job} file={preview} />}
        {preview ? <div class="stack">{facts}</div> : facts}
      </div>
      <History job={job} />
      {dump && <ThreadDump file={dump} />}
    </KnownSteps.Provider>
  );
}
