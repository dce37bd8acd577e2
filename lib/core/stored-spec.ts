import { z } from 'zod';
import type { Spec } from './spec';

const texts = z.array(z.string());
const limit = z.number().min(0).max(1e9);

/** The parts of a spec that the control plane's own code relies on. */
const outline = z.looseObject({
  name: z.string().optional(),
  train: z
    .looseObject({
      data: texts,
      labels: texts.optional(),
      validation: z.looseObject({ data: texts.optional() }).optional(),
    })
    .optional(),
  command: z
    .looseObject({
      argv: texts,
      files: texts,
      env: z.record(z.string(), z.string()),
      image: z.string(),
      artifact: z.string().nullable(),
    })
    .optional(),
  resources: z.looseObject({ vcpus: limit, memoryMiB: limit, gpus: limit, nodes: limit }),
  limits: z.looseObject({
    attempts: limit,
    runSeconds: limit,
    queueSeconds: limit,
    stallSeconds: limit,
    exitGraceSeconds: limit,
    artifactWaitSeconds: limit,
    retryOnExit: z.array(z.number()).optional(),
  }),
});

/** A spec that was admitted once. Only its outline is checked again, since the rules may have tightened since. */
export const intactSpecSchema = z.custom<Spec>((value) => outline.safeParse(value).success, 'is not a spec');
