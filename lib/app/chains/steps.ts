/** Reads jobs and groups as the steps of a chain, the jobs that have not been launched too. */
import pMap from 'p-map';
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
import { PARALLEL } from '../collections';
import { isBlank, jobOfLine, type Line, readLines } from '../groups/lines';
import type { Ports } from '../ports';
import { valueIn } from '../stores/encoding';
import { loadJobs } from '../stores/job-store';
import { Resolver } from './resolve';

/** Of a group's file. The jobs beyond it are known only once they have been launched. */
const MAX_FILE_BYTES = 1024 * 1024;
/** Of those lines, in all. Each may take a look-up. */
const MAX_REFERENCES = 300;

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

export const goneStep = (id: string): Step => ({ id, status: 'gone', needs: [] });

async function firstLines(ports: Ports, { fileKey }: Group): Promise<Line[]> {
  const file = await ports.blobs.head(fileKey);
  const lines: Line[] = [];
  for (let at = 0; file && at < Math.min(file.sizeBytes, MAX_FILE_BYTES);) {
    const window = await readLines(ports, fileKey, file, at);
    for (const line of window) if (!isBlank(line)) lines.push(line);
    at = window.at(-1)?.end ?? file.sizeBytes;
  }
  return lines;
}

/** The jobs of one group. A job can only name one above it, so the start of the group's file tells what it will wait for. */
export class MemberSteps {
  private lines?: Promise<Line[]>;
  private readonly references = new Set<string>();
  private readonly resolver: Resolver;

  constructor(
    private readonly ports: Ports,
    readonly group: Group,
  ) {
    const names = async (): Promise<MemberNames> => new MemberNames((await this.readFile()).map(nameOfLine));
    this.resolver = new Resolver(ports, { id: group.id, createdAtMs: group.createdAtMs, names });
  }

  /** One that has neither a record nor a line within reach is left out. */
  async read(indexes: readonly number[]): Promise<Step[]> {
    const { id: groupId, launched } = this.group;
    const jobs = await loadJobs(
      this.ports,
      indexes.map((index) => memberId(groupId, index)),
    );
    const stepAt = async (index: number): Promise<Step | undefined> => {
      const id = memberId(groupId, index);
      const job = jobs.get(id);
      if (job) return jobStep(job);
      return index < launched ? goneStep(id) : this.unlaunched(id, index).catch(passOverRefusal);
    };
    return (await pMap(indexes, stepAt, PARALLEL)).filter((step) => step !== undefined);
  }

  private readFile(): Promise<Line[]> {
    return (this.lines ??= firstLines(this.ports, this.group));
  }

  private async unlaunched(id: string, index: number): Promise<Step | undefined> {
    const { group } = this;
    const status = unlaunchedOf(group)?.status;
    if (!status || group.partsOf || group.phase === 'copying') return undefined;
    const line = (await this.readFile())[index];
    const given = line && jobOfLine(line, group);
    if (!given) return undefined;
    for (const reference of dependenciesOf(given.spec)) this.references.add(reference);
    if (this.references.size > MAX_REFERENCES) return undefined;
    const spec = await this.resolver.resolve(given.spec, index);
    return { ...plannedStep({ ...given, id, spec }), status, errorCode: group.error?.code, unlaunched: true };
  }
}

/** The launcher will say what is wrong with a line. */
function passOverRefusal(error: unknown): undefined {
  if (error instanceof Refusal) return undefined;
  throw error;
}
