import { z } from 'zod';
import type { Job } from '../../lib/core/records/job';
import { acceptJob } from '../../lib/app/jobs/accept';
import type { Ports } from '../../lib/app/ports';

export const firingSchema = z.object({
  schedule: z.string(),
  time: z.iso.datetime(),
  specBase64: z.base64(),
});

/** A schedule can fire twice for one minute. Both firings then carry the same idempotency key. */
export function fire(ports: Ports, firing: z.infer<typeof firingSchema>): Promise<Job> {
  const spec: unknown = JSON.parse(Buffer.from(firing.specBase64, 'base64').toString());
  const minute = Math.floor(Date.parse(firing.time) / 60_000);
  return acceptJob(ports, spec, {
    idempotencyKey: `schedule\n${firing.schedule}\n${minute}`,
    submittedBy: `schedule ${firing.schedule}`,
    unattended: true,
  });
}
