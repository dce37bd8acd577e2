import type { JSX } from 'preact';
import type { Job } from '../../client/core/types';
import { cellsOf, compareJobs } from '../../display/comparison';
import { duration, moment, score } from '../../display/format';
import {
  attemptLabel,
  clockOf,
  costOf,
  hardware,
  partsText,
  progressOf,
  tagsText,
  timesOf,
} from '../../display/job';
import type { Download } from '../../core/api/schemas';
import { usdText } from '../../core/batch/cost';
import { OUTPUT_FILES } from '../../core/bucket/layout';
import { stripEscapes } from '../../core/diagnosis/redact';
import { isFinal } from '../../core/records/job';
import { Card, ErrorNotice, Facts, Loaded, Notice, Table } from '../elements';
import { linkTo } from '../route';
import { useLive } from '../use-live';
import { fileNamed, useResults } from './job-files';

const MAX_DUMP_BYTES = 1024 * 1024;

function ThreadDump({ file }: { file: Download }): JSX.Element {
  const read = async (): Promise<string> =>
    file.sizeBytes > MAX_DUMP_BYTES
      ? 'It is too large to show. Download it under Files.'
      : (await fetch(file.url)).text();
  return (
    <Card title="Thread dump">
      <p class="faint">Where each thread stood when the driver was stopped.</p>
      <Loaded live={useLive(file.url, read)}>{(text) => <pre>{stripEscapes(text)}</pre>}</Loaded>
    </Card>
  );
}

function Progress({ job }: { job: Job }): JSX.Element {
  const { text, share } = progressOf(job);
  if (!job.waitingFor)
    return (
      <Notice tone="running" title={text}>
        {share !== undefined && <progress value={share} aria-label="Progress" />}
      </Notice>
    );
  return (
    <Notice tone="running" title="It starts once these have succeeded">
      {job.waitingFor.map((id) => (
        <p>
          <a href={linkTo(id)}>{id}</a>
        </p>
      ))}
    </Notice>
  );
}

function Summary({ job }: { job: Job }): JSX.Element {
  const { ranSeconds, waitedSeconds } = timesOf(job);
  const maxUsd = job.spec.limits?.maxUsd;
  return (
    <Card title="Summary">
      <Facts
        of={[
          ...Object.entries(job.metrics ?? {}).map(
            ([name, value]) => [name, <strong>{score(value)}</strong>] as const,
          ),
          ['id', job.id],
          ['group', job.groupId && <a href={linkTo(job.groupId)}>{job.groupId}</a>],
          ['parts', job.partsGroupId && <a href={linkTo(job.partsGroupId)}>{partsText(job)}</a>],
          ['part of', job.partOf && <a href={linkTo(job.partOf)}>{job.partOf}</a>],
          ['submitted', moment(job.createdAt)],
          ['submitted by', job.submittedBy],
          ['time', `ran for ${duration(ranSeconds)}, waited for ${duration(waitedSeconds)}`],
          ['cost', costOf(job)],
          ['budget', maxUsd === undefined ? undefined : usdText(maxUsd)],
          ['tags', tagsText(job.tags)],
        ]}
      />
    </Card>
  );
}

const History = ({ job }: { job: Job }): JSX.Element => (
  <div class="columns">
    <Card title="Timeline">
      <Facts of={job.timeline.map(({ at, text }) => [clockOf(job, at), text])} />
    </Card>
    <Card title="Attempts">
      {job.attempts.length === 0 ? (
        <p>It ended before any was made.</p>
      ) : (
        <Table head={['#', 'Driver', 'Exit code', 'Error', 'Hardware']}>
          {job.attempts.map(({ number, step, driver, exitCode, error, resources }) => (
            <tr>
              <th scope="row">{attemptLabel({ number, step })}</th>
              <td>{driver}</td>
              <td>{exitCode}</td>
              <td class="wrap">
                {error && (
                  <details>
                    <summary>{error.code}</summary>
                    <pre>{error.message}</pre>
                  </details>
                )}
              </td>
              <td>{hardware(resources)}</td>
            </tr>
          ))}
        </Table>
      )}
    </Card>
  </div>
);

export function OverviewTab({ job }: { job: Job }): JSX.Element {
  const results = useResults(job).value;
  const [preview, dump] = [
    fileNamed(results, OUTPUT_FILES.preview),
    fileNamed(results, OUTPUT_FILES.threadDump),
  ];
  const work = compareJobs([job]).filter(({ section }) => section === 'parameters' || section === 'data');
  return (
    <>
      {!isFinal(job.status) && <Progress job={job} />}
      {job.error && (
        <ErrorNotice error={job.error}>
          <p>
            <a href={linkTo(job.id, 'log')}>Read the log</a>
          </p>
        </ErrorNotice>
      )}
      {job.warnings.map(({ code, message }) => (
        <Notice tone="warning" title={code}>
          <p>{message}</p>
        </Notice>
      ))}
      <div class="columns">
        <Summary job={job} />
        {preview ? (
          <Card title="Map">
            <img src={preview.url} alt="A preview of the map, with its legend" />
          </Card>
        ) : (
          <Card title="Spec">
            <Facts of={work.map((one) => [one.field, cellsOf(one)[0]])} />
          </Card>
        )}
      </div>
      <History job={job} />
      {dump && <ThreadDump file={dump} />}
    </>
  );
}
