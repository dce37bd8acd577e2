/** From a line of a group's file to its job. */
import type { Resolver } from '../../lib/app/chains/resolve';
import { jobOfLine, type Line } from '../../lib/app/groups/lines';
import type { Ports } from '../../lib/app/ports';
import { valueIn } from '../../lib/app/stores/encoding';
import { loadJob } from '../../lib/app/stores/job-store';
import { plannedPartSchema } from '../../lib/core/bucket/plan';
import type { Group } from '../../lib/core/records/group';
import type { Job } from '../../lib/core/records/job';
import { refuse } from '../../lib/core/spec/refusal';

export type Member = Pick<Job, 'spec' | 'inputs' | 'maxMemoryMiB' | 'partsFolder' | 'part' | 'rerunOf'>;
/** Undefined for a blank line. Throws a `Refusal`. */
export type MemberOf = (line: Line, index: number) => Promise<Member | undefined>;

export function membersOf(ports: Ports, group: Group, resolver: Resolver): MemberOf {
  const { partsOf } = group;
  let whole: Promise<Job | undefined> | undefined;
  return async (line, index) => {
    if (partsOf) return partOf(await (whole ??= loadJob(ports, partsOf.jobId)), line);
    const job = jobOfLine(line, group);
    return job && { ...job, spec: await resolver.resolve(job.spec, index) };
  };
}

/** The line says only which part it is. What that runs, reads and gets comes from its job's own record. */
function partOf(whole: Job | undefined, line: Line): Member {
  const planned = valueIn(Buffer.from(line.bytes).toString(), plannedPartSchema);
  const planner = whole?.parts && whole.attempts[whole.parts.plannedBy - 1];
  if (!planned || !planner || !whole.parts || whole.unreadable)
    refuse(
      '',
      'its line, or the record of the job that it is a part of, cannot be read',
      'INPUT_UNREACHABLE',
    );
  const { id, spec, inputs, maxMemoryMiB, partsFolder } = whole;
  // These stay with the whole job.
  const labels = { name: undefined, tags: undefined, after: undefined };
  const limits = { ...spec.limits, maxUsd: undefined };
  return {
    spec: { ...spec, ...labels, limits, resources: planner.resources },
    inputs,
    maxMemoryMiB,
    partsFolder,
    part: {
      of: id,
      plan: whole.parts.plan,
      number: planned.number,
      place: planned.place,
      transferUsd: planned.transferUsd || undefined,
    },
  };
}
