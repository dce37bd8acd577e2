import { spawnSync } from 'node:child_process';
import { TestPlane } from '../e2e/harness';
import { startRecordedPlane } from '../e2e/harness/recorded-plane';

const java = process.env.JAVA_HOME ? `${process.env.JAVA_HOME}/bin/java` : 'java';
if (spawnSync(java, ['-version']).status !== 0) throw new Error('The Spark tests need Java 17 or 21.');

/** The first Spark job installs Spark. */
const SETUP_MS = 900_000;
jest.setTimeout(SETUP_MS);

/** A plane for one suite. `jars` is a folder to use in place of catboost-spark's own. */
export function sparkPlane(jars?: string): { plane: TestPlane } {
  const suite = { plane: undefined };
  const given = process.env.CATHERD_SPARK_JARS;
  let stop;
  beforeAll(async () => {
    if (jars) process.env.CATHERD_SPARK_JARS = jars;
    const started = await startRecordedPlane({ sweepSeconds: 2 });
    suite.plane = new TestPlane(started.address);
    stop = started.stop;
  });
  afterAll(async () => {
    if (given === undefined) delete process.env.CATHERD_SPARK_JARS;
    else process.env.CATHERD_SPARK_JARS = given;
    await suite.plane.expectNoDeniedCall().finally(stop);
  });
  return suite;
}

/** Submits through the CLI, which uploads the spec's local files. */
export async function submit(plane: TestPlane, specFile: string): Promise<string> {
  const { code, stdout, stderr } = await plane.cli(['submit', specFile, '--json']);
  if (code !== 0) throw new Error(stderr);
  return JSON.parse(stdout).id;
}
