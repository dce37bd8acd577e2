/** Carries out what decisions call for, once their jobs are stored. */
import pMap from 'p-map';
import type { Decision, Effect } from '../../core/decision/observations';
import { TOMBSTONE } from '../../core/bucket/documents';
import { type Job, laneOf } from '../../core/records/job';
import { claimKey } from '../../core/bucket/layout';
import { wake, type Waking } from '../chains/wake';
import { groupBy } from '../../core/group-by';
import { chunks, PARALLEL } from '../collections';
import { pacedBatch } from '../batch/paced-batch';
import type { Ports } from '../ports';
import { startOrStopParts } from './parts';

const EVENTS_PER_CALL = 10;
export const STOP_REASON = "Stopped by catherd; `catherd status` shows why in the job's timeline";

interface Task<One extends Effect = Effect> {
  readonly job: Job;
  readonly effect: One;
}
type TaskOf<Kind> = Task<Extract<Effect, { kind: Kind }>>;

/** Returns the effects that failed, with their errors. */
export async function perform(
  ports: Ports,
  decisions: readonly Decision[],
  waking: Waking,
): Promise<Map<Effect, unknown>> {
  const failures = new Map<Effect, unknown>();
  const tasks: Task[] = decisions.flatMap(({ job, effects }) => effects.map((effect) => ({ job, effect })));
  if (tasks.length === 0) return failures;
  const only = <Kind extends Effect['kind']>(kind: Kind): TaskOf<Kind>[] =>
    tasks.filter((task): task is TaskOf<Kind> => task.effect.kind === kind);
  const attempt = (some: readonly Task[], call: Promise<void>): Promise<void> =>
    call.catch((error: unknown) => some.forEach(({ effect }) => failures.set(effect, error)));

  const terminate = async (stops: TaskOf<'terminate'>[]): Promise<void> => {
    const refused = new Set(
      await pacedBatch(ports).terminate(
        stops.map(({ effect }) => effect.batchJobId),
        STOP_REASON,
      ),
    );
    for (const { effect } of stops) {
      if (refused.has(effect.batchJobId))
        failures.set(effect, new Error(`Batch did not take the termination of ${effect.batchJobId}`));
    }
  };
  // A job has one event, however many parts it has.
  const announced = only('announce').filter(({ job }) => !job.part);
  const calls = [
    () => terminate(only('terminate')),
    ...only('tombstone').map(
      (task) => () =>
        attempt(
          [task],
          ports.blobs.writeIfAbsent(claimKey(task.job.id, task.effect.attempt), JSON.stringify(TOMBSTONE)),
        ),
    ),
    ...only('start').map(
      (task) => () =>
        attempt([task], ports.workflows.startJob(task.job.id, task.job.execution, laneOf(task.job))),
    ),
    ...only('answer').map(
      (task) => () => attempt([task], ports.workflows.answer(task.effect.token, task.effect.answer)),
    ),
    ...only('parts').map((task) => () => attempt([task], startOrStopParts(ports, task.job))),
    ...chunks(announced, EVENTS_PER_CALL).map(
      (some) => () => attempt(some, ports.events.announce(some.map(({ job }) => job))),
    ),
    ...only('wake').map((task) => () => attempt([task], wake(ports, task.job.id, waking))),
    ...[...groupBy(only('wake'), ({ job }) => job.group?.id)].flatMap(([groupId, some]) =>
      groupId ? [() => attempt(some, wake(ports, groupId, waking))] : [],
    ),
  ];
  await pMap(calls, (call) => call(), PARALLEL);
  return failures;
}
