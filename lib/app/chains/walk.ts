/** Finds the chain around a job or a group: what it waits for, what waits for it, and so on, with a bounded number of reads. */
import pMap from 'p-map';
import type { Chain, Step } from '../../core/api/chain';
import { parseMemberId } from '../../core/records/group';
import { isGroupId } from '../../core/records/ids';
import { JOB_STATUSES } from '../../core/records/job';
import { groupBy } from '../../core/group-by';
import { PARALLEL } from '../collections';
import type { Ports } from '../ports';
import { countJobs, loadGroup } from '../stores/group-store';
import { entriesOf, subjectOf, TERMS } from '../stores/index-store';
import { loadJobs } from '../stores/job-store';
import { listJobs, membersPrefix } from '../stores/search';
import { goneStep, groupStep, jobStep, MemberSteps } from './steps';

export const MAX_STEPS = 400;
const MAX_ROUNDS = 40;
const MAX_GROUPS = 8;
/** A job only waits for those above it, so a chain starts among a group's first jobs, and ends among its last. */
const [FIRST_JOBS, LAST_JOBS] = [80, 20];
/** The steps whose followers, the jobs that wait for them from outside their group, are looked up. */
const MAX_ASKED = 24;
const [FOLLOWERS_PER_PAGE, FOLLOWER_PAGES] = [20, 3];

const endsOf = (total: number): number[] =>
  Array.from({ length: Math.min(total, FIRST_JOBS + LAST_JOBS) }, (_, i) =>
    i < FIRST_JOBS ? i : i + Math.max(0, total - FIRST_JOBS - LAST_JOBS),
  );

const groupIdOf = (id: string): string | undefined => (isGroupId(id) ? id : parseMemberId(id)?.groupId);

class Walk {
  /** All that has been read, of which some jobs of a group may turn out not to belong to the chain. */
  private readonly steps = new Map<string, Step>();
  private readonly groups = new Map<string, MemberSteps | undefined>();
  private readonly tried = new Set<string>();
  private readonly asked = new Set<string>();
  private isPartial = false;

  constructor(
    private readonly ports: Ports,
    private readonly start: string,
  ) {}

  async chain(): Promise<Chain | undefined> {
    await this.read([this.start]);
    if ((this.steps.get(this.start)?.status ?? 'gone') === 'gone') return undefined;
    let rounds = 0;
    while (rounds < MAX_ROUNDS && (await this.readMore())) rounds += 1;
    const steps = this.reached();
    const isPartial = this.isPartial || rounds === MAX_ROUNDS;
    return { steps, unread: this.unread(steps), isPartial };
  }

  /** Nearest first. A group that is a step brings its jobs, but a job does not make its group one. */
  private reached(): Step[] {
    const all = [...this.steps.values()];
    const members = groupBy(all, ({ groupId }) => groupId);
    const links = all.flatMap(({ id, needs }) => needs.map((need) => ({ id, need })));
    const followers = groupBy(links, ({ need }) => need);
    const ids = new Set([this.start]);
    for (const id of ids) {
      const group = groupIdOf(id);
      for (const need of this.steps.get(id)?.needs ?? []) ids.add(need);
      if (group && followers.has(group)) ids.add(group);
      for (const next of [...(members.get(id) ?? []), ...(followers.get(id) ?? [])]) ids.add(next.id);
    }
    return [...ids].flatMap((id) => this.steps.get(id) ?? []);
  }

  /** What is waited for comes first, since the cause of a failure lies there. False where nothing more will be read. */
  private async readMore(): Promise<boolean> {
    const reached = this.reached();
    const needs = reached.flatMap((step) => step.needs).filter((id) => !this.tried.has(id));
    if (needs.length > 0) return this.read(needs);
    const open = [...new Set(reached.flatMap(({ id, groupId }) => [id, groupId ?? id]))].filter(
      (id) => !this.asked.has(id),
    );
    const next = open.slice(0, MAX_ASKED - this.asked.size);
    this.isPartial ||= next.length < open.length;
    for (const id of next) this.asked.add(id);
    return this.read((await pMap(next, (id) => this.followersOf(id), PARALLEL)).flat());
  }

  /** One job stands for all of its group, whose thousands would crowd out the others. */
  private async followersOf(id: string): Promise<string[]> {
    const found: string[] = [];
    let before: string | undefined;
    for (let page = 0; page < FOLLOWER_PAGES; page++) {
      const sorts = await entriesOf(this.ports, TERMS.follows(id), { before, limit: FOLLOWERS_PER_PAGE });
      found.push(...sorts.map((sort) => subjectOf(sort).id));
      before = sorts[FOLLOWERS_PER_PAGE - 1];
      if (before === undefined) return found;
      const last = subjectOf(before);
      const groupId = groupIdOf(last.id);
      if (groupId) before = membersPrefix(last.createdAtMs, groupId);
    }
    this.isPartial = true;
    return found;
  }

  /** False where there was nothing new to read, or no room for it. */
  private async read(wanted: readonly string[]): Promise<boolean> {
    const fresh = [...new Set(wanted)].filter((id) => !this.tried.has(id));
    const ids = fresh.slice(0, Math.max(0, MAX_STEPS - this.tried.size));
    this.isPartial ||= ids.length < fresh.length;
    for (const id of ids) this.tried.add(id);
    for (const [groupId, own] of groupBy(ids, groupIdOf)) {
      if (groupId) await this.readOfGroup(groupId, own);
      else {
        const jobs = await loadJobs(this.ports, own);
        this.keep([...own.map(goneStep), ...[...jobs.values()].map(jobStep)]);
      }
    }
    return ids.length > 0;
  }

  private async readOfGroup(groupId: string, ids: readonly string[]): Promise<void> {
    const isNew = !this.groups.has(groupId);
    if (isNew && this.groups.size === MAX_GROUPS) return void (this.isPartial = true);
    if (isNew) {
      const record = await loadGroup(this.ports, groupId);
      this.groups.set(groupId, record && new MemberSteps(this.ports, record));
    }
    const reader = this.groups.get(groupId);
    if (!reader) return this.keep(ids.map(goneStep));
    const { group } = reader;
    const hasRoom = this.tried.size + FIRST_JOBS + LAST_JOBS <= MAX_STEPS;
    const indexes = new Set([
      ...(isNew && hasRoom ? endsOf(group.total) : []),
      ...ids.flatMap((id) => parseMemberId(id)?.index ?? []).filter((index) => index < group.total),
    ]);
    const members = await reader.read([...indexes]);
    this.keep(members);
    if (!isNew) return;
    const counts = await countJobs(this.ports, group);
    this.keep([groupStep(group, counts)]);
    // A failure is worth seeing, wherever in the group it lies.
    if (counts.failed > 0 && !members.some(({ status }) => status === 'failed'))
      this.keep((await listJobs(this.ports, { group, status: 'failed', limit: 1 })).jobs.map(jobStep));
  }

  private keep(steps: readonly Step[]): void {
    for (const step of steps) {
      this.steps.set(step.id, step);
      this.tried.add(step.id);
    }
  }

  private unread(reached: readonly Step[]): Chain['unread'] {
    const members = groupBy([...this.steps.values()], ({ id }) => parseMemberId(id)?.groupId);
    return [...new Set(reached.flatMap(({ id }) => groupIdOf(id) ?? []))].flatMap((groupId) => {
      const { name, counts: all } = this.steps.get(groupId) ?? {};
      const read = members.get(groupId) ?? [];
      if (!all || read.length >= (this.groups.get(groupId)?.group.total ?? 0)) return [];
      const counts = { ...all };
      // The counters and the records were read at different moments.
      for (const status of JOB_STATUSES)
        counts[status] = Math.max(0, all[status] - read.filter((one) => one.status === status).length);
      return { groupId, name, counts };
    });
  }
}

/** Undefined where there is no such job or group. */
export const chainAround = (ports: Ports, id: string): Promise<Chain | undefined> =>
  new Walk(ports, id).chain();
