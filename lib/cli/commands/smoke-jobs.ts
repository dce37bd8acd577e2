/** The jobs of `catherd smoke`. They take one vCPU each, and need nothing from outside the plane. */
import type { JobSpec } from '../../client';

export const LEAKED_THREAD = 'smoke-leak';
export const SMOKE_ROWS = 150;

/** Short, so that a broken deployment shows in minutes. */
const LIMITS = { attempts: 2, queueSeconds: 600, runSeconds: 600, stallSeconds: 120 };

/** Synthetic points of three classes that one band tells apart. */
export function smokeData(): string {
  const features = Array.from({ length: SMOKE_ROWS }, (_, i) => ({
    type: 'Feature',
    geometry: { type: 'Point', coordinates: [5 + i / 1000, 51] },
    properties: { red: (i % 3) * 10 + (i % 7), nir: i % 11, target: i % 3 },
  }));
  return JSON.stringify({ type: 'FeatureCollection', features });
}

export const trainingSpec = (dataUri: string): JobSpec => ({
  name: 'smoke: training',
  train: { data: [dataUri], validation: { fraction: 0.2 }, params: { iterations: 20, depth: 3 } },
  limits: LIMITS,
});

export const predictionSpec = (trainingId: string, dataUri: string): JobSpec => ({
  name: 'smoke: prediction',
  predict: { model: `job:${trainingId}`, data: [dataUri] },
  limits: LIMITS,
});

const HUNG_DRIVER = `
import os, threading
import boto3, catboost

model = catboost.CatBoostClassifier(iterations=2, verbose=False, allow_writing_files=False)
model.fit([[0], [1], [2], [3]], [0, 0, 1, 1]).save_model("model.cbm")
threading.Thread(target=threading.Event().wait, name="${LEAKED_THREAD}").start()
bucket, _, prefix = os.environ["CATHERD_OUTPUT_URI"].removeprefix("s3://").partition("/")
boto3.client("s3").upload_file("model.cbm", bucket, prefix + "model.cbm")
print("The model is saved, and a thread now keeps this driver alive.", flush=True)
`;

export const hungDriverSpec: JobSpec = {
  name: 'smoke: hung driver',
  command: { argv: ['python', '-c', HUNG_DRIVER] },
  limits: { ...LIMITS, exitGraceSeconds: 2 },
};
