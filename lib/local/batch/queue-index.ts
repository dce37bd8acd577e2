import BTree from 'sorted-btree';
import type { JobRecord, Status } from './jobs';
import type { Listing } from './requests';

type BySerial = BTree<number, JobRecord>;

/** One queue's jobs, sorted in each of the ways they are asked for, so that no question costs a scan. */
export class QueueIndex {
  /** What waits for a machine: single jobs, array children and whole multi-node jobs. */
  readonly runnable: BySerial = new BTree();
  // The rest hold only what SubmitJob returned: ListJobs shows no children or nodes for a queue.
  private readonly all: BySerial = new BTree();
  private readonly byStatus = new Map<Status, BySerial>();
  private readonly byName = new BTree<string, JobRecord>();

  add(job: JobRecord): void {
    this.all.set(job.serial, job);
    this.byName.set(nameKey(job), job);
    this.withStatus(job.status).set(job.serial, job);
  }

  remove(job: JobRecord): void {
    this.all.delete(job.serial);
    this.byName.delete(nameKey(job));
    this.withStatus(job.status).delete(job.serial);
  }

  /** To be called once `job.status` has changed. */
  moved(job: JobRecord, from: Status): void {
    if (from === 'RUNNABLE') this.runnable.delete(job.serial);
    if (job.status === 'RUNNABLE') this.runnable.set(job.serial, job);
    if (job.parent) return;
    this.withStatus(from).delete(job.serial);
    this.withStatus(job.status).set(job.serial, job);
  }

  /** Newest first, from the serial in `nextToken`. A filter overrides the status, as in Batch. */
  *list({ filters: [filter] = [], jobStatus, nextToken = Infinity }: Listing): Generator<JobRecord> {
    if (filter?.name === 'JOB_NAME') {
      const matches = this.named(filter.values[0].toLowerCase());
      yield* matches.filter((job) => job.serial <= nextToken).sort((a, b) => b.serial - a.serial);
      return;
    }
    const jobs = filter ? this.all : this.withStatus(jobStatus);
    for (const [, job] of jobs.entriesReversed(nextToken)) {
      if (filter && job.order.createdAt <= Number(filter.values[0])) return;
      yield job;
    }
  }

  private named(pattern: string): JobRecord[] {
    const prefix = pattern.endsWith('*') ? pattern.slice(0, -1) : `${pattern} `;
    return this.byName.getRange(prefix, `${prefix}~`).map(([, job]) => job);
  }

  private withStatus(status: Status): BySerial {
    const jobs = this.byStatus.get(status) ?? new BTree();
    this.byStatus.set(status, jobs);
    return jobs;
  }
}

const nameKey = (job: JobRecord): string => `${job.order.name.toLowerCase()} ${job.serial}`;
