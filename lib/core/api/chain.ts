/** The body of `GET /v1/chains/{id}`. A chain is jobs and groups that wait for each other, and each of them is a step. */
import { z } from 'zod';
import { JOB_STATUSES } from '../records/job';
import { groupViewSchema } from './schemas';

const { counts, status: groupStatus } = groupViewSchema.shape;

const step = z.object({
  id: z.string(),
  name: z.string().optional(),
  kind: z
    .string()
    .optional()
    .describe('A kind of job, such as `train`, or `group`. Absent where it is `gone`.'),
  status: z
    .enum([...JOB_STATUSES, ...groupStatus.options, 'gone'])
    .describe("A job's or a group's. `gone`: there is no record of it any more."),
  needs: z.array(z.string()).describe('The ids of all that it waits or has waited for.'),
  groupId: z.string().optional(),
  unlaunched: z.literal(true).optional().describe('Its group has not launched it, so it has no record.'),
  errorCode: z.string().optional(),
  rerunOf: z.string().optional(),
  counts: counts.optional().describe("Of a group's jobs."),
});
export type Step = z.infer<typeof step>;

export const chainSchema = z.object({
  steps: z.array(step).describe('The job or group itself comes first, and then the nearest.'),
  unread: z
    .array(z.object({ groupId: z.string(), name: z.string().optional(), counts }))
    .describe('For each large group, those of its jobs that were not looked at.'),
  isPartial: z.boolean().describe('There may be further steps, beyond what one request reads.'),
});
export type Chain = z.infer<typeof chainSchema>;
