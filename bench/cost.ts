/** The control plane's cost, from the calls that a simulated run made and the us-east-1 prices in docs/cost.md. */
import { MEMORY_MIB } from '../lib/core/wiring';
import type { World } from '../test/simulation/world';

const MILLION = 1e6;
const LOG_BYTES_PER_LINE = 600;
/** Lambda's own START, END and REPORT lines, and one line of metrics. */
const LOG_BYTES_PER_INVOCATION = 700;

export function costPerThousandJobs(world: World, jobs: number, viaApi: boolean): Record<string, number> {
  const { network, table, workflows } = world;
  const usage = [...world.usage];
  const invocations = usage.reduce((sum, [, one]) => sum + one.invocations, 0);
  const gbSeconds = usage.reduce((sum, [name, one]) => sum + (one.ms / 1000) * (MEMORY_MIB[name] / 1024), 0);
  const logBytes = world.logLines * LOG_BYTES_PER_LINE + invocations * LOG_BYTES_PER_INVOCATION;
  const dollars = {
    'Step Functions': (workflows.transitions * 25) / MILLION,
    Lambda: (invocations * 0.2) / MILLION + gbSeconds * 0.0000133334,
    DynamoDB: (table.units.write * 0.625 + table.units.read * 0.125) / MILLION,
    S3: ((network.total('s3:PUT') + network.total('s3:LIST')) * 5 + network.total('s3:GET') * 0.4) / MILLION,
    SQS: (network.total('sqs:') * 0.4) / MILLION,
    'EventBridge and HTTP API': (jobs * (viaApi ? 2 : 1)) / MILLION,
    Logs: (logBytes / 1e9) * 0.5,
  };
  return Object.fromEntries(Object.entries(dollars).map(([name, amount]) => [name, (amount / jobs) * 1000]));
}
