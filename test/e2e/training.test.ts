import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { pythonRuntime } from '../../lib/local/python';
import { folderWith, runCli, sharedData, start } from './harness';

const SCORE = `
import sys, catboost, numpy, pyarrow.parquet
model = catboost.CatBoostClassifier().load_model(sys.argv[1])
table = pyarrow.parquet.read_table(sys.argv[2])
predicted = model.predict(numpy.column_stack([table[name] for name in model.feature_names_])).ravel()
print((predicted == table["target"].to_numpy()).mean())
`;

const holdout = sharedData('landsat_test.parquet');

(holdout ? test : test.skip)(
  '`run --local` trains on Landsat, and plain CatBoost confirms the accuracy',
  async () => {
    const train = {
      data: [sharedData('landsat_train_a.parquet'), sharedData('landsat_train_b.parquet')],
      validation: { data: [holdout] },
      params: { iterations: 100, depth: 5, random_seed: 0 },
    };
    const cwd = folderWith({ 'job.json': JSON.stringify({ train }) });

    const { code, stdout, stderr } = await runCli(['run', 'job.json', '--local', '--out', 'out', '--json'], {
      cwd,
    });

    expect({ code, stderr }).toMatchObject({ code: 0 });
    const job = JSON.parse(stdout);
    const model = path.join(cwd, 'out/model.cbm');
    expect(Math.abs(job.metrics.accuracy - 0.8895)).toBeLessThanOrEqual(0.01);
    expect(job.model.sha256).toBe(createHash('sha256').update(readFileSync(model)).digest('hex'));
    const scored = await start([(await pythonRuntime()).python, '-c', SCORE, model, holdout]).result;
    expect(Number(scored.stdout)).toBeCloseTo(job.metrics.accuracy, 6);
  },
);
