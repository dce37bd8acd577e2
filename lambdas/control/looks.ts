/** Answers the decision function's questions. */
import { containerOf, nodeId } from '../../lib/core/batch';
import { decide } from '../../lib/core/decision/decide';
import type { Decision, Findings, Found, Look, Observations } from '../../lib/core/decision/observations';
import { heartbeatSchema, MAX_DOCUMENT_BYTES, reportSchema } from '../../lib/core/documents';
import { type Attempt, driverOf, type Job } from '../../lib/core/job';
import { heartbeatKey, reportKey } from '../../lib/core/layout';
import { findArtifact } from './artifact';
import { findClaim } from './claims';
import { queueMovedAtMs } from './movement-store';
import { pacedBatch } from './paced-batch';
import { type Plane, Throttled } from './ports';
import { findResults } from './results';
import { readDocument } from './unreadable';

/** While a multi-node job runs, only its main node knows the name of its stream. */
async function driverStream(plane: Plane, attempt: Attempt): Promise<string | undefined> {
  const driver = driverOf(attempt);
  if (!driver || driver.logStream || attempt.resources.nodes === 1) return driver?.logStream;
  const [main] = (await pacedBatch(plane).describe([nodeId(driver.id, 0)])).values();
  return main && containerOf(main).logStreamName;
}

const LOOKS: { [Kind in keyof Found]: (plane: Plane, job: Job, attempt: Attempt) => Promise<Found[Kind]> } = {
  artifact: (plane, job, { number }) => findArtifact(plane, job, number),
  results: (plane, job, { number }) => findResults(plane, job, number),
  claim: findClaim,
  report: async (plane, job, { number }) =>
    (await readDocument(plane, reportKey(job.id, number), reportSchema, MAX_DOCUMENT_BYTES))?.value ?? null,
  heartbeat: async (plane, job, { number }) =>
    (await readDocument(plane, heartbeatKey(job.id, number), heartbeatSchema, MAX_DOCUMENT_BYTES)) ?? null,
  queue: (plane, _job, attempt) => queueMovedAtMs(plane, attempt),
  log: async (plane, job, attempt) => {
    try {
      const stream = await driverStream(plane, attempt);
      return (stream && (await plane.logs.tail(stream))) || null;
    } catch (error) {
      plane.telemetry.warn('Could not read the log', { jobId: job.id, error });
      return 'unavailable';
    }
  },
  execution: ({ workflows }, job) =>
    workflows.jobExecution(job.id, job.execution).catch((error: unknown) => {
      if (error instanceof Throttled) return 'unknown';
      throw error;
    }),
};

async function look<Kind extends keyof Found>(
  plane: Plane,
  job: Job,
  { kind, attempt }: Look<Kind>,
  findings: Findings,
): Promise<void> {
  const found: Record<number, Found[Kind]> = { [attempt.number]: await LOOKS[kind](plane, job, attempt) };
  Object.assign(findings, { [kind]: { ...findings[kind], ...found } });
}

/** Decides, making whatever looks the decision asks for. Each kind is asked for once an attempt, so this ends. */
export async function decideWithLooks(plane: Plane, job: Job, seen: Observations): Promise<Decision> {
  // The time is read first: "nothing was there at the deadline" is only true of a look made after it.
  const circumstances = { nowMs: plane.clock.now(), config: plane.config, findings: {} };
  for (;;) {
    const outcome = decide(job, seen, circumstances);
    if (!('looks' in outcome)) return outcome;
    await Promise.all(outcome.looks.map((one) => look(plane, job, one, circumstances.findings)));
  }
}
