/** What a job has written. */
import './job-files.css';
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { pathOf } from '../../client/core/transport';
import type { Job } from '../../client/core/types';
import { oneLine, size } from '../../display/format';
import { hasLiveDriver } from '../../display/job';
import { type Download, type Results, resultsSchema } from '../../core/api/schemas';
import { OUTPUT_FILES } from '../../core/bucket/layout';
import { isFinal } from '../../core/records/job';
import { kindOf } from '../../core/spec/spec';
import { fetchFile, transport } from '../api';
import { Choice, Loaded, Table } from '../elements';
import { linkTo } from '../route';
import { type Live, useLive } from '../use-live';

const REPORT = 'report.html';
/** The error matrix of 1,000 classes fits. */
const MAX_METRICS_BYTES = 32 * 1024 * 1024;

/** Files appear when the job ends, and a thread dump when its driver does. After both, none does. */
const whileWritten = (job: Job): { version: string; isSettled: () => boolean } => ({
  version: [job.status, ...job.attempts.map(({ driver }) => driver)].join(),
  isSettled: () => isFinal(job.status) && !hasLiveDriver(job),
});

/** Those of the named files that the job has, however many others there are. Their links outlast a plane's restart. */
export async function findFiles(jobId: string, names: readonly string[], attempt?: number): Promise<Results> {
  const path = pathOf('jobs', jobId, 'results');
  const found = await Promise.all(
    names.map((name) => transport.request(resultsSchema, 'GET', path, { query: { name, attempt } })),
  );
  return { attempt: 1, ...found[0], files: found.flatMap(({ files }) => files) };
}

/** The text of a job's metrics.json, or else why there is none. */
export async function readMetrics(jobId: string): Promise<{ text?: string; lack?: string }> {
  const name = OUTPUT_FILES.metrics;
  const [file] = (await findFiles(jobId, [name])).files;
  if (!file) return { lack: `Its ${name} is not among its files. It may have expired.` };
  if (file.sizeBytes > MAX_METRICS_BYTES)
    return {
      lack: `Its ${name} has ${size(file.sizeBytes)}, and this page reads ${size(MAX_METRICS_BYTES)}.`,
    };
  return { text: await (await fetchFile(file.url)).text() };
}

export const useFiles = (job: Job, names: readonly string[]): Live<Results> =>
  useLive([job.id, ...names].join(), () => findFiles(job.id, names), whileWritten(job));

function useResults(job: Job, attempt: string | undefined, pages: number): Live<Results> {
  async function read(): Promise<Results> {
    const all: Results[] = [];
    for await (const page of transport.pages(resultsSchema, pathOf('jobs', job.id, 'results'), { attempt }))
      if (all.push(page) === pages) break;
    return { attempt: 1, ...all[0], files: all.flatMap(({ files }) => files), cursor: all.at(-1)?.cursor };
  }
  const { version, isSettled } = whileWritten(job);
  return useLive(`${attempt}`, read, { version: `${version} ${pages}`, isSettled });
}

export const fileNamed = (results: Results | undefined, name: string): Download | undefined =>
  results?.files.find((file) => file.name === name);

export function ReportTab({ job }: { job: Job }): JSX.Element {
  return (
    <section aria-label="Report">
      <Loaded live={useFiles(job, [REPORT])}>
        {(results) => {
          const report = fileNamed(results, REPORT);
          if (report) return <iframe title="The job's report" sandbox="" src={report.url} />;
          if (!isFinal(job.status)) return <p>A report comes at the job's end, and will show here.</p>;
          return (
            <p>
              This job has written no report.html. See <a href={linkTo(job.id, 'files')}>its files</a>.
            </p>
          );
        }}
      </Loaded>
    </section>
  );
}

export function FilesTab({ job, query }: { job: Job; query: URLSearchParams }): JSX.Element {
  const [pages, setPages] = useState(1);
  const live = useResults(job, query.get('attempt') ?? undefined, pages);
  const attempts = job.attempts.map(({ number }) => String(number));
  return (
    <section aria-label="Files">
      <Loaded live={live}>
        {({ attempt, model, files, cursor }) => (
          <>
            {attempts.length > 1 && (
              <Choice label="Attempt" name="attempt" value={String(attempt)} options={attempts} />
            )}
            {files.length === 0 ? (
              <p>
                There are no files{isFinal(job.status) ? '' : ' yet'}.{' '}
                {kindOf(job.spec).kind.summary?.withoutFiles}
              </p>
            ) : (
              <Table head={['File', 'Size', '']}>
                {files.map(({ name, sizeBytes, url }) => (
                  <tr key={url}>
                    <th scope="row" class="wrap">
                      <a href={url} target="_blank" rel="noopener noreferrer">
                        {oneLine(name)}
                      </a>{' '}
                      {name === model && <span class="status ok">verified model</span>}
                    </th>
                    <td>{size(sizeBytes)}</td>
                    <td>
                      <a href={`${url}?download`} download aria-label={`Download ${oneLine(name)}`}>
                        Download
                      </a>
                    </td>
                  </tr>
                ))}
              </Table>
            )}
            {cursor && (
              <button type="button" onClick={() => setPages(pages + 1)}>
                Show more
              </button>
            )}
          </>
        )}
      </Loaded>
    </section>
  );
}
