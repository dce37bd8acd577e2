/** What a token may ask for. Unlike callers of `/v1`, its holder is not trusted. */
import { z } from 'zod';
import type { Config } from '../../lib/core/deployment/config';
import { parseS3Uri } from '../../lib/core/bucket/layout';
import { FARGATE_SIZES, poolOf } from '../../lib/core/batch/sizing';
import { parseJobLocation } from '../../lib/core/spec/references';
import { quote } from '../../lib/core/spec/refusal';
import type { Resources } from '../../lib/core/spec/resources';
import type { Spec } from '../../lib/core/spec/spec';
import { HttpError } from '../../lib/http/errors';

export const capsSchema = z.object({
  maxVcpus: z.number(),
  maxMemoryMiB: z.number(),
  maxGpus: z.number(),
  maxNodes: z.number(),
  maxRunSeconds: z.number(),
});
export type Caps = z.infer<typeof capsSchema>;

function forbid(message: string): never {
  throw new HttpError(403, 'PermissionsInsufficient', message);
}

function namesBucket(location: string, bucket: string): boolean {
  if (!URL.canParse(location)) return false;
  const { hostname, pathname } = new URL(location);
  const path = pathname.replace(/%([0-7][0-9a-f])/gi, (_, hex: string) =>
    String.fromCharCode(parseInt(hex, 16)),
  );
  return hostname.startsWith(`${bucket}.`) || path.split('/').includes(bucket);
}

/** The job's role can read the plane's own bucket, which holds everyone's uploads and models. */
export function guardLocation(location: string, config: Config): void {
  if (parseJobLocation(location)) forbid("Other jobs' results cannot be read.");
  const bucket = parseS3Uri(location)?.bucket;
  if (bucket === config.bucket || (!bucket && namesBucket(location, config.bucket))) {
    forbid("The service's own bucket cannot be read.");
  }
  if (bucket && !config.dataBuckets.includes(bucket))
    forbid(`The bucket ${quote(bucket)} has not been granted.`);
}

export function guardSize({ resources, limits }: Spec, caps: Caps): void {
  const asked: [string, number, number][] = [
    ['resources.vcpus', resources.vcpus, caps.maxVcpus],
    ['resources.memoryMiB', resources.memoryMiB, caps.maxMemoryMiB],
    ['resources.gpus', resources.gpus, caps.maxGpus],
    ['resources.nodes', resources.nodes, caps.maxNodes],
    ['limits.runSeconds', limits.runSeconds, caps.maxRunSeconds],
  ];
  for (const [field, value, cap] of asked) {
    if (value > cap)
      forbid(`job_options.${field}: the job would get ${value}, and at most ${cap} is allowed.`);
  }
}

/** On Fargate more memory brings more vCPUs with it, so their cap bounds a retry's memory too. */
export function retryMemoryCapMiB(resources: Resources, caps: Caps, config: Config): number {
  if (!poolOf(resources, config).startsWith('fargate')) return caps.maxMemoryMiB;
  const allowed = FARGATE_SIZES.filter((size) => size.vcpus <= caps.maxVcpus);
  return Math.min(caps.maxMemoryMiB, Math.max(...allowed.map((size) => size.memoryMiB)));
}
