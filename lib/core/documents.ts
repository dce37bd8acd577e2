/** What the control plane and a job's container tell each other through S3. */
import { z } from 'zod';
import { storedSpecSchema } from './spec';

const format = z.literal(1);
const clipped = (length: number) => z.string().transform((text) => text.slice(0, length));

export const warningSchema = z.object({ code: clipped(64), message: clipped(1000) });
export type Warning = z.infer<typeof warningSchema>;

/** The jobs of one SubmitJob call. An array child runs the member at its index. */
export const manifestSchema = z.object({
  format,
  name: z.string(),
  groupId: z.string().optional(),
  members: z.array(z.object({ jobId: z.string(), attempt: z.int(), spec: storedSpecSchema })),
});
export type Manifest = z.infer<typeof manifestSchema>;

/** Names the Batch job that may do an attempt's work. With null it is a tombstone: none may. */
export const claimSchema = z.object({ format, batchJobId: z.string().nullable() });
export type Claim = z.infer<typeof claimSchema>;
export const TOMBSTONE: Claim = { format: 1, batchJobId: null };

export const progressSchema = z.object({
  stage: clipped(40),
  iteration: z.number().optional(),
  iterations: z.number().optional(),
  loss: z.number().optional(),
  remainingSeconds: z.number().optional(),
});

export const heartbeatSchema = z.object({
  format,
  idleSeconds: z.number(),
  cpuSeconds: z.number(),
  memoryMiB: z.number(),
  // The driver writes this part, and a driver's nonsense must not hide a heartbeat.
  progress: progressSchema.optional().catch(undefined),
});
export type Heartbeat = z.infer<typeof heartbeatSchema>;

export const transportSchema = z.object({
  verdict: z.enum(['used', 'unused', 'no device']),
  nodes: z.array(z.object({ node: z.int(), rdmaBytes: z.number(), tcpBytes: z.number() })).max(100),
});

/** The runner's last word on an attempt. */
export const reportSchema = z.object({
  format,
  tail: z.string(),
  problem: z
    .object({
      code: clipped(64),
      message: clipped(2000),
      remedy: clipped(1000),
      transient: z.boolean().optional(),
    })
    .optional()
    .catch(undefined),
  threads: z.array(clipped(100)).optional(),
  firstError: z.object({ node: z.int(), source: clipped(100), text: clipped(2000) }).optional(),
  warnings: z.array(warningSchema).default([]),
  transport: transportSchema.optional(),
});
export type Report = z.infer<typeof reportSchema>;

const MAX_METRICS = 20;

/** What a job takes from the `metrics.json` beside its model: the top-level numbers, and the warnings. */
export const scoresSchema = z
  .looseObject({ warnings: z.array(warningSchema).catch([]) })
  .transform(({ warnings, ...rest }) => {
    const numbers = Object.entries(rest).filter(
      (entry): entry is [string, number] =>
        typeof entry[1] === 'number' && entry[0] !== 'format' && entry[0].length <= 64,
    );
    return { metrics: Object.fromEntries(numbers.slice(0, MAX_METRICS)), warnings };
  });
export type Scores = z.infer<typeof scoresSchema>;
