/** Accepting and canceling a group. The launcher does the rest. */
import pMap from 'p-map';
import { admit } from '../../core/spec/admission';
import { checkInheritedTags } from '../../core/spec/fields';
import { type Group, memberId, statusOf } from '../../core/records/group';
import { expandGrid, parseGroupRequest } from '../../core/spec/group-request';
import { groupFileKey, parseS3Uri } from '../../core/bucket/layout';
import { MemberNames } from '../../core/spec/references';
import { refuse, rethrowUnder, within } from '../../core/spec/refusal';
import { parseSpec, type Spec } from '../../core/spec/spec';
import { PARALLEL } from '../collections';
import { countJobs, indexGroup, loadGroup, saveGroup } from '../stores/group-store';
import { createOnce } from '../jobs/idempotency';
import { InputCheck } from '../jobs/inputs';
import { Resolver } from '../chains/resolve';
import { noteNames } from '../stores/name-store';
import type { Ports } from '../ports';

/** A launcher that has not stored its group for this long is dead, and the reaper starts another. */
export const LAUNCHER_PATIENCE_MS = 150_000;
/** The first step comes at once, or the start failed. */
const FIRST_STEP_PATIENCE_MS = 30_000;
export const MAX_INLINE_BYTES = 32 * 1024 * 1024;
const MAX_TRIES = 10;

export interface Caller {
  readonly idempotencyKey?: string;
  readonly submittedBy?: string;
}

type GroupFields = Pick<
  Group,
  | 'id'
  | 'name'
  | 'tags'
  | 'submittedBy'
  | 'rerunOf'
  | 'source'
  | 'maxInFlight'
  | 'reuseContainers'
  | 'fileKey'
  | 'total'
>;

/** Throws a `Refusal`, and then has started nothing. A `source` is checked later, by the launcher. */
export async function acceptGroup(
  ports: Ports,
  body: unknown,
  { idempotencyKey, submittedBy }: Caller = {},
): Promise<Group> {
  const request = parseGroupRequest(body);
  const { name, tags, source, maxInFlight, reuseContainers } = request;
  const settings = { name, tags, source, maxInFlight, reuseContainers };
  if (source !== undefined && !parseS3Uri(source)?.key) refuse('source', 'must be the s3:// URI of a file');
  const specs = request.grid ? expandGrid(request.base, request.grid) : (request.jobs ?? []);
  const fieldOf = (i: number): string => (request.grid ? 'base' : `jobs[${i}]`);
  const parsed = specs.map((spec, i) => within(fieldOf(i), () => parseSpec(spec)));

  return createOnce(ports, {
    kind: 'g',
    idempotencyKey,
    request: { ...settings, parsed },
    load: (id) => loadGroup(ports, id),
    prepare: async () => {
      const inputs = new InputCheck(ports);
      const names = request.jobs ? parsed.map((spec) => spec.name) : [];
      const resolver = new Resolver(ports, { id: '', names: () => new MemberNames(names) });
      const check = async (spec: Spec, i: number): Promise<void> => {
        checkInheritedTags(tags, spec.tags);
        await inputs.assertExist(admit(spec, ports.config));
        await resolver.resolve(spec, i);
      };
      await pMap(parsed, (spec, i) => check(spec, i).catch(rethrowUnder(fieldOf(i))), PARALLEL);
      // As they were given: with its defaults filled in, a spec may be over the size limit.
      const fileKey =
        source === undefined ? await writeGroupFile(ports, specs) : groupFileKey(ports.clock.uniqueId());
      return (id) => startGroup(ports, { id, ...settings, submittedBy, fileKey, total: specs.length }, names);
    },
  });
}

export async function writeGroupFile(ports: Ports, specs: readonly unknown[]): Promise<string> {
  const text = specs.map((spec) => `${JSON.stringify(spec)}\n`).join('');
  if (text.length > MAX_INLINE_BYTES) {
    refuse('', `the group's specs pass ${MAX_INLINE_BYTES} bytes in all; send them as a source`);
  }
  const fileKey = groupFileKey(ports.clock.uniqueId());
  await ports.blobs.write(fileKey, text);
  return fileKey;
}

export async function startGroup(
  ports: Ports,
  fields: GroupFields,
  memberNames: readonly (string | undefined)[],
): Promise<Group> {
  const nowMs = ports.clock.now();
  const group: Group = {
    format: 1,
    version: 1,
    ...fields,
    indexed: true,
    createdAtMs: nowMs,
    phase: fields.source === undefined ? 'launching' : 'copying',
    launched: 0,
    position: 0,
    lines: 0,
    badLines: [],
    execution: 1,
    progressAtMs: nowMs,
    dueAtMs: nowMs + FIRST_STEP_PATIENCE_MS,
  };
  await Promise.all([
    indexGroup(ports, group),
    noteNames(ports, 'group', [group]),
    noteNames(
      ports,
      'job',
      memberNames.map((name, i) => ({ name, id: memberId(group.id, i), createdAtMs: nowMs })),
    ),
  ]);
  const stored = (await saveGroup(ports, group)) ? group : ((await loadGroup(ports, group.id)) ?? group);
  await startLauncher(ports, group);
  return stored;
}

/** Once this returns, the cancel is stored, and no job of the group gets as far as a new SubmitJob. */
export async function cancelGroup(ports: Ports, id: string): Promise<Group | undefined> {
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const group = await loadGroup(ports, id);
    if (!group) return undefined;
    if (group.canceledAtMs !== undefined || group.phase === 'rejected') return group;
    const isLaunchOver = group.launched === group.total || group.error !== undefined;
    if (isLaunchOver && statusOf(group, await countJobs(ports, group)) === 'done') return group;
    const canceled = await handOver(ports, {
      ...group,
      phase: 'stopping',
      position: 0,
      canceledAtMs: ports.clock.now(),
    });
    if (canceled) return canceled;
  }
  throw new Error(`The cancel of ${id} could not be stored`);
}

/** Stores the group under a new execution, which ends the old one at its next step. Undefined on a conflict. */
export async function handOver(ports: Ports, group: Group): Promise<Group | undefined> {
  const dueAtMs = ports.clock.now() + FIRST_STEP_PATIENCE_MS;
  const next = { ...group, version: group.version + 1, execution: group.execution + 1, dueAtMs };
  if (!(await saveGroup(ports, next))) return undefined;
  await startLauncher(ports, next);
  return next;
}

/** The group is safe once it is stored: it stays due until a launcher has taken it up. */
async function startLauncher(ports: Ports, group: Group): Promise<void> {
  await ports.workflows.startLauncher(group.id, group.execution).catch((error: unknown) => {
    ports.telemetry.warn('Could not start the launcher', { groupId: group.id, error });
  });
}
