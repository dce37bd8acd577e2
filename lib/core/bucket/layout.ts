/** Where things lie in the bucket. Each sort of object has its own top folder, so that it can have its own retention. */
export const PREFIX = {
  uploads: 'uploads/',
  groups: 'groups/',
  manifests: 'manifests/',
  outputs: 'outputs/',
  claims: 'claims/',
  heartbeats: 'heartbeats/',
  reports: 'reports/',
  snapshots: 'snapshots/',
  parts: 'parts/',
} as const;

export const MAX_KEY_BYTES = 1024;

/** The outputs that the control plane reads, or points to. */
export const OUTPUT_FILES = {
  model: 'model.cbm',
  metrics: 'metrics.json',
  preview: 'preview.png',
  points: 'map-points.json',
  footprints: 'map-parts.json',
  threadDump: 'diagnostics/threads.txt',
  processTree: 'diagnostics/processes.txt',
} as const;

/**
 * The names of each node's thread dump and process tree. They can show a command line, so no job may read them.
 * That holds in any folder, since a wildcard in a policy passes over slashes.
 */
export const DUMP_NAME = /^(.*\/)?diagnostics\/(node-.*\/)?(threads|processes)\.txt$/;

export const manifestKey = (name: string): string => `${PREFIX.manifests}${name}.json`;
export const groupFileKey = (fileId: string): string => `${PREFIX.groups}${fileId}.jsonl`;
export const outputPrefix = (jobId: string, attempt: number): string =>
  `${PREFIX.outputs}${jobId}/${attempt}/`;
export const claimKey = (jobId: string, attempt: number): string => `${PREFIX.claims}${jobId}/${attempt}`;
/** Whoever creates this first decides whether a shared container leaves the attempt: see decision/sharing.ts. */
export const turnEndKey = (jobId: string, attempt: number): string => `${claimKey(jobId, attempt)}.end`;

export const DISMISSAL_SUFFIX = '.dismissed';
/** Asks the runner to end a driver that has outlived its artifact: see decision/delivery.ts. */
export const dismissalKey = (jobId: string, attempt: number): string =>
  claimKey(jobId, attempt) + DISMISSAL_SUFFIX;

/** Jobs may list these. Under `claims/boards/g`, which they may not, a board is named by its group's id. */
export const BOARDS = `${PREFIX.claims}boards/b`;
/** Where the containers of one group and shape find more work. It leads to their manifests, so only they know `secret`. */
export const boardPrefix = (secret: string, shape: string): string => `${BOARDS}${secret}/${shape}/`;
/** An empty object that offers a manifest's jobs. A listing has the newest first. */
export const offerKey = (board: string, name: string, atMs: number): string =>
  `${board}offers/${String(1e14 - Math.floor(atMs)).padStart(14, '0')}.${name}`;
/** Holds an empty object for each of a manifest's members that a container has gone for, named by its index. */
export const takenPrefix = (board: string, name: string): string => `${board}taken/${name}/`;

export const heartbeatKey = (jobId: string, attempt: number): string =>
  `${PREFIX.heartbeats}${jobId}/${attempt}.json`;
export const reportKey = (jobId: string, attempt: number): string =>
  `${PREFIX.reports}${jobId}/${attempt}.json`;

export const NOTICE_SUFFIX = '.written';
/** S3 announces models only. For any other artifact the runner writes this empty object, which S3 announces too. */
export const noticeKey = (jobId: string, attempt: number): string =>
  `${PREFIX.reports}${jobId}/${attempt}${NOTICE_SUFFIX}`;

/** Where the nodes of an attempt tell each other how they are. Only they know the name of their manifest. */
export const nodeStatusKey = (jobId: string, attempt: number, manifest: string, node: string): string =>
  `${PREFIX.reports}${jobId}/${attempt}/${manifest}/node-${node}.json`;

/** Shared by a job's attempts, so that one can resume where another stopped. */
export const snapshotPrefix = (jobId: string): string => `${PREFIX.snapshots}${jobId}/`;

/** Where a job's planner, parts and join leave files for each other. */
export const partsPrefix = (folder: string): string => `${PREFIX.parts}${folder}/`;
export const PLANS = 'plans/';
/** Below that prefix. */
export const planFile = (jobId: string, attempt: number): string => `${PLANS}${jobId}/${attempt}.json`;
/** The files of the groups that are a job's parts. */
export const PARTS_FILES = `${PREFIX.groups}parts/`;
export const partsFileKey = (fileId: string): string => `${PARTS_FILES}${fileId}.jsonl`;

/** The attempt that an output, or the notice of one, belongs to. */
export function ownerOfOutput(key: string): { jobId: string; attempt: number } | undefined {
  const [, jobId, attempt] =
    /^(?:outputs|reports)\/([\w-]{1,64})\/(\d{1,2})(?:\/|\.written$)/.exec(key) ?? [];
  return jobId ? { jobId, attempt: Number(attempt) } : undefined;
}

/** The job that a claim, or the end of a turn, belongs to. */
export const ownerOfClaim = (key: string): string | undefined =>
  /^claims\/([\w-]{1,64})\/\d{1,2}(\.end)?$/.exec(key)?.[1];

export interface S3Location {
  readonly bucket: string;
  readonly key: string;
}

export const s3Uri = (bucket: string, key: string): string => `s3://${bucket}/${key}`;

/** One version of an output. Only a manifest holds such a URI. */
export const pinnedUri = (bucket: string, { key, versionId }: { key: string; versionId?: string }): string =>
  s3Uri(bucket, key) + (versionId === undefined ? '' : `?versionId=${versionId}`);

/** Keys in these URIs are raw: nothing in them is percent-encoded. */
export function parseS3Uri(uri: string): S3Location | undefined {
  const [, bucket, key = ''] = /^s3:\/\/([a-z0-9][a-z0-9.-]{1,62})(?:\/(.*))?$/s.exec(uri) ?? [];
  return bucket ? { bucket, key } : undefined;
}
