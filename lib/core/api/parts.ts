import { z } from 'zod';
import { JOB_STATUSES } from '../records/job';

export const partStatusesSchema = z.object({
  statuses: z
    .array(z.enum(JOB_STATUSES))
    .describe("Of the jobs of `partsGroupId`, in their order. Empty until the job's parts have a group."),
  launched: z.int().describe('So many of them, from the first on, have a record.'),
});
export type PartStatuses = z.infer<typeof partStatusesSchema>;
