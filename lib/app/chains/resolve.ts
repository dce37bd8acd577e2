/** Turns the names in a spec's `after` and `job:` locations into ids, once and for all. */
import { LRUCache } from 'lru-cache';
import { memberId, parseMemberId } from '../../core/records/group';
import { isGroupId, isJobId } from '../../core/records/ids';
import { type MemberNames, type Reference, referencesOf, withIds } from '../../core/spec/references';
import { quote, refuse } from '../../core/spec/refusal';
import type { Spec } from '../../core/spec/spec';
import type { Ports } from '../ports';
import { loadGroup } from '../stores/group-store';
import { loadJob } from '../stores/job-store';
import { idsNamed } from '../stores/name-store';

/** The group whose jobs are resolved. */
export interface Scope {
  readonly id: string;
  /** Only what is older can be waited for, however late a job is launched. So no two groups wait for each other. */
  readonly createdAtMs?: number;
  /** Called only where a job has a name to resolve. May throw a `Refusal`. */
  readonly names: () => MemberNames | Promise<MemberNames>;
}

export class Resolver {
  /** The jobs of a group mostly wait for the same. */
  private readonly known = new LRUCache<string, Promise<string | undefined>>({ max: 1000 });
  private names?: ReturnType<Scope['names']>;

  constructor(
    private readonly ports: Ports,
    private readonly scope?: Scope,
  ) {}

  /** `index` is the job's place in its group. Throws a `Refusal`. */
  async resolve(spec: Spec, index = 0): Promise<Spec> {
    const references = referencesOf(spec);
    if (references.length === 0) return spec;
    const ids = await Promise.all(references.map((reference) => this.idOf(reference, index)));
    return withIds(spec, (field) => ids[references.findIndex((one) => one.field === field)] ?? '');
  }

  private async idOf(reference: Reference, index: number): Promise<string> {
    const { to, field } = reference;
    const needsJob = reference.location !== undefined;
    if (needsJob && isGroupId(to)) refuse(field, `${to} is a group. Name one of its jobs`);
    const sibling = parseMemberId(to);
    if (sibling && sibling.groupId === this.scope?.id && sibling.index < index) return to;
    if (this.scope && !isJobId(to) && !isGroupId(to)) {
      const member = (await (this.names ??= this.scope.names())).find(reference, index);
      if (member !== undefined) return memberId(this.scope.id, member);
    }
    const key = `${needsJob} ${to}`;
    const found = this.known.get(key) ?? this.find(to, needsJob);
    this.known.set(key, found);
    return (
      (await found) ??
      refuse(field, `no ${needsJob ? 'job' : 'job or group'} has the id or name ${quote(to)}`)
    );
  }

  private async find(to: string, needsJob: boolean): Promise<string | undefined> {
    const ids =
      isJobId(to) || isGroupId(to)
        ? [to]
        : await idsNamed(this.ports, needsJob ? ['job'] : ['job', 'group'], to, this.scope?.createdAtMs);
    for (const id of ids) if ((await this.createdAtMs(id)) < (this.scope?.createdAtMs ?? Infinity)) return id;
    return undefined;
  }

  /** Infinite for what does not exist. A group's job exists before it is launched. */
  private async createdAtMs(id: string): Promise<number> {
    const member = parseMemberId(id);
    if (!member && !isGroupId(id)) return (await loadJob(this.ports, id))?.createdAtMs ?? Infinity;
    const group = await loadGroup(this.ports, member?.groupId ?? id);
    return group && (!member || member.index < group.total) ? group.createdAtMs : Infinity;
  }
}
