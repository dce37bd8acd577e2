/** Reads jobs and groups as the steps of a chain, the jobs that have not been launched too. */
import { z } from 'zod';
import type { Step } from '../../core/api/chain';
import { hideUrlSecrets } from '../../core/diagnosis/redact';
import {
  type Counts,
  type Group,
  memberId,
  parseMemberId,
  statusOf,
  unlaunchedOf,
} from '../../core/records/group';
import type { Job } from '../../core/records/job';
import { dependenciesOf, MemberNames } from '../../core/spec/references';
import { Refusal } from '../../core/spec/refusal';
import { kindOf } from '../../core/spec/spec';
import { isBlank, jobOfLine, type Line, readLines } from '../groups/lines';
import type { Ports } from '../ports';
import { valueIn } from '../stores/encoding';
import { loadJobs } from '../stores/job-store';
import { Resolver } from './resolve';

/** Of a group's file. The jobs beyond it are known only once they have been launched. */
const MAX_FILE_BYTES = 1024 * 1024;

const namedSchema = z.object({ name: z.string() });
const nameOfLine = ({ bytes }: Line): string | undefined =>
  valueIn(Buffer.from(bytes).toString().trim(), namedSchema)?.name;

const plannedStep = ({ id, spec, rerunOf }: Pick<Job, 'id' | 'spec' | 'rerunOf'>): Omit<Step, 'status'> => ({
  id,
  name: spec.name && hideUrlSecrets(spec.name),
  kind: kindOf(spec).key,
  needs: dependenciesOf(spec),
  groupId: parseMemberId(id)?.groupId,
  rerunOf,
});

export const jobStep = (job: Job): Step => ({
  ...plannedStep(job),
  // A part has its job's spec, and waits for nothing.
  ...(job.part && { needs: [] }),
  status: job.status,
  errorCode: job.error?.code,
});

export const groupStep = (group: Group, counts: Counts): Step => ({
  id: group.id,
  name: group.name && hideUrlSecrets(group.name),
  kind: 'group',
  status: statusOf(group, counts),
  needs: [],
  errorCode: group.error?.code,
  rerunOf: group.rerunOf,
  counts,
});

async function firstLines(ports: Ports, { fileKey }: Group, count: number): Promise<Line[]> {
  const file = await ports.blobs.head(fileKey);
  const lines: Line[] = [];
  for (let at = 0; file && at < Math.min(file.sizeBytes, MAX_FILE_BYTES) && lines.length < count;) {
    const window = await readLines(ports, fileKey, file, at);
    lines.push(...window.filter((line) => !isBlank(line)));
    at = window.at(-1)?.end ?? file.sizeBytes;
  }
  return lines;
}

/** A job can only name one above it, so the start of the file is enough to tell what it will wait for. */
async function unlaunchedSteps(ports: Ports, group: Group, indexes: readonly number[]): Promise<Step[]> {
  const status = unlaunchedOf(group)?.status;
  if (!status || indexes.length === 0 || group.partsOf || group.phase === 'copying') return [];
  const lines = await firstLines(ports, group, Math.max(...indexes) + 1);
  const names = (): MemberNames => new MemberNames(lines.map(nameOfLine));
  const resolver = new Resolver(ports, { id: group.id, createdAtMs: group.createdAtMs, names });
  const read = async (index: number): Promise<Step[]> => {
    const given = lines[index] && jobOfLine(lines[index], group);
    if (!given) return [];
    const job = { ...given, id: memberId(group.id, index), spec: await resolver.resolve(given.spec, index) };
    return [{ ...plannedStep(job), status, errorCode: group.error?.code, unlaunched: true }];
  };
  // The launcher will say what is wrong with a line.
  const passOver = (error: unknown): Step[] => {
    if (error instanceof Refusal) return [];
    throw error;
  };
  return (await Promise.all(indexes.map((index) => read(index).catch(passOver)))).flat();
}

export const goneStep = (id: string): Step => ({ id, status: 'gone', needs: [] });

/** One that has neither a record nor a line within reach is left out. */
export async function memberSteps(ports: Ports, group: Group, indexes: readonly number[]): Promise<Step[]> {
  const idOf = (index: number): string => memberId(group.id, index);
  const jobs = await loadJobs(ports, indexes.map(idOf));
  const absent = indexes.filter((index) => !jobs.has(idOf(index)));
  const waiting = absent.filter((index) => index >= group.launched);
  return [
    ...[...jobs.values()].map(jobStep),
    ...absent.filter((index) => index < group.launched).map((index) => goneStep(idOf(index))),
    ...(await unlaunchedSteps(ports, group, waiting)),
  ].sort((a, b) => (a.id < b.id ? -1 : 1));
}
