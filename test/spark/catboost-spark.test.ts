import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import path from 'node:path';
import { pythonRuntime } from '../../lib/local/python';
import { folderWith, start } from '../e2e/harness';
import { hasLandsat, trainLandsatOnTwoNodes } from './landsat';
import { sparkPlane } from './plane';

/** Jest must know what to skip before it runs anything, so Spark is set up here, synchronously. */
function hasCatboostSpark(): boolean {
  const setUp = `require('./lib/local/python').sparkRuntime({ log: console.error })
    .then(({ env }) => console.log(env.CATHERD_SPARK_JARS))`;
  const folder = execFileSync(process.execPath, ['--import', 'tsx', '-e', setUp], {
    cwd: path.join(__dirname, '../..'),
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'inherit'],
  }).trim();
  if (existsSync(folder) && readdirSync(folder).some((name) => name.includes('catboost-spark_'))) return true;
  process.stderr.write(`Skipping the training with real catboost-spark, whose jar is not in ${folder}.\n`);
  return false;
}

(hasLandsat && hasCatboostSpark() ? describe : describe.skip)('with real catboost-spark', () => {
  const suite = sparkPlane();

  test('Landsat on two nodes reaches an accuracy of 0.87', async () => {
    const job = await trainLandsatOnTwoNodes(suite.plane);

    expect(job.metrics.accuracy).toBeGreaterThanOrEqual(0.87);
  });
});

test('set-up fetches a jar and its dependencies by coordinates, once, and replaces an older set', async () => {
  const { python, env } = await pythonRuntime({}, 'spark');
  const cwd = folderWith({
    'jars/coordinates.txt': 'old:old:1\nold.jar\n',
    'jars/old.jar': '',
    'jars/own.jar': '',
  });
  const fetch = `import pathlib, catherd.spark.setup as s; s.fetch_jars("junit:junit:4.13.2", pathlib.Path("jars"))`;

  const first = await start([python, '-c', fetch], { cwd, env }).result;
  const second = await start([python, '-c', fetch], { cwd, env }).result;

  expect(first).toMatchObject({ code: 0, stderr: expect.stringContaining('Fetching junit') });
  expect(second).toMatchObject({ code: 0, stderr: '' });
  expect(readdirSync(path.join(cwd, 'jars')).sort()).toEqual([
    'coordinates.txt',
    'junit_junit-4.13.2.jar',
    'org.hamcrest_hamcrest-core-1.3.jar',
    'own.jar',
  ]);
});
