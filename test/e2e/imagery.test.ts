/** The example's whole chain is run by the tutorial's test. */
import { existsSync, readFileSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { parse } from 'yaml';
import { folderWith, sharedPlane } from './harness';

const plane = sharedPlane();
const EXAMPLE = path.resolve('examples/fields');

test('fields and cloudy scenes give samples, which are no model, and can be made again here', async () => {
  const { sample } = parse(readFileSync(path.join(EXAMPLE, 'map.yaml'), 'utf8')).jobs[0];
  const cwd = folderWith({ 'job.json': JSON.stringify({ sample }) });
  for (const name of ['fields.geojson', 'scenes'])
    symlinkSync(path.join(EXAMPLE, name), path.join(cwd, name));

  const samples = JSON.parse(
    (await plane.cli(['run', 'job.json', '--out', 'out', '--json'], { cwd })).stdout,
  );

  expect(samples).toMatchObject({ status: 'succeeded', metrics: { samples: 40 * 20 }, warnings: [] });
  expect(samples.samples.uri).toMatch(/samples\.parquet$/);
  expect(JSON.parse(readFileSync(path.join(cwd, 'out/scenes.json'), 'utf8')).features).toHaveLength(12);
  await expect(plane.client.submitJob({ predict: { model: `job:${samples.id}` } })).rejects.toThrow(
    'takes a model, and the sample job',
  );

  await plane.cli(['rerun', samples.id, '--here', '--out', 'here'], { cwd });
  expect(existsSync(path.join(cwd, 'here/outputs/samples.parquet'))).toBe(true);
});
