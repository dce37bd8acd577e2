/**
 * End-to-end tests take the one plane that all suites share, or start their own where they need other settings
 * or count Batch's calls. Either way, the suite fails if a role made a call that its policy does not allow.
 */
import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { BatchClient, DescribeJobsCommand } from '@aws-sdk/client-batch';
import { GetObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { hasLiveDriver } from '../../../lib/display/job';
import { CatherdClient } from '../../../lib/client';
import { parseS3Uri } from '../../../lib/core/bucket/layout';
import { localClientConfig, localS3Config } from '../../../lib/local/aws';
import { PACKAGE_ROOT } from '../../../lib/local/paths';
import type { LocalPlaneOptions } from '../../../lib/local/plane';
import { deniedCalls, readPolicies } from './policies';
import { runCli } from './processes';
import { type PlaneAddress, startRecordedPlane } from './recorded-plane';
import type { Call } from './recorder';
import { until } from './waiting';

export * from './processes';
export { until };

export class TestPlane {
  readonly client: CatherdClient;
  readonly s3: S3Client;

  constructor(readonly address: PlaneAddress) {
    this.client = new CatherdClient({ url: address.apiUrl });
    this.s3 = new S3Client(localS3Config(address.awsEndpoint));
  }

  /** One unsigned request, as any HTTP client would send it. A string is sent as it is. */
  async http(method: string, route: string, body?: unknown, headers = {}) {
    const reply = await fetch(this.address.apiUrl + route, {
      method,
      headers: { 'content-type': 'application/json', ...headers },
      body: typeof body === 'string' ? body : JSON.stringify(body),
    });
    const text = await reply.text();
    return { status: reply.status, headers: reply.headers, body: text && JSON.parse(text) };
  }

  cli(args: string[], options: { cwd?: string; env?: object } = {}) {
    return runCli(args, { ...options, env: { CATHERD_URL: this.address.apiUrl, ...options.env } });
  }

  /** Submits a job, and waits until it is final. */
  async run(spec) {
    return this.untilJob((await this.client.submitJob(spec)).id, (job) => job.endedAt);
  }

  untilJob(id: string, holds: (job) => unknown) {
    return until(() => this.client.getJob(id), holds);
  }

  /** Waits until the job is final, and Batch has confirmed that its drivers have stopped. */
  untilStopped(id: string) {
    return this.untilJob(id, (job) => job.endedAt && !hasLiveDriver(job));
  }

  async logOf(id: string): Promise<string> {
    const lines = [];
    for await (const { text } of this.client.readLogs(id)) lines.push(text);
    return lines.join('\n');
  }

  /** Waits for a line in the job's log, and returns the match. */
  async untilLogged(id: string, pattern: RegExp) {
    return pattern.exec(
      await until(
        () => this.logOf(id),
        (log) => pattern.test(log),
      ),
    );
  }

  async readObject(uri: string): Promise<Buffer> {
    const { bucket, key } = parseS3Uri(uri);
    const { Body } = await this.s3.send(new GetObjectCommand({ Bucket: bucket, Key: key }));
    return Buffer.from(await Body.transformToByteArray());
  }

  async batchJob(batchJobId: string) {
    const batch = new BatchClient(localClientConfig(this.address.batchEndpoint));
    return (await batch.send(new DescribeJobsCommand({ jobs: [batchJobId] }))).jobs[0];
  }

  async batchStats(): Promise<{
    calls: Record<string, number>;
    throttled: number;
    live: number;
    started: number;
  }> {
    return (await fetch(`${this.address.batchEndpoint}/_stats`)).json() as any;
  }

  /** Each distinct call that the plane's roles have made so far. */
  calls(): Call[] {
    return readFileSync(this.address.callsFile, 'utf8')
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  }

  async expectNoDeniedCall() {
    expect(deniedCalls(this.calls(), await readPolicies(this.address.awsEndpoint))).toEqual([]);
  }
}

/** Call it at the top of a suite. Other suites' jobs run there at the same time. */
export function sharedPlane(): TestPlane {
  const plane = new TestPlane(JSON.parse(process.env.CATHERD_TEST_PLANE));
  afterAll(() => plane.expectNoDeniedCall());
  return plane;
}

export async function withOwnPlane(options: LocalPlaneOptions, use: (plane: TestPlane) => Promise<void>) {
  const { address, stop } = await startRecordedPlane(options);
  try {
    const plane = new TestPlane(address);
    await use(plane);
    await plane.expectNoDeniedCall();
  } finally {
    await stop();
  }
}

/** A public data set from the folder beside the project, or undefined, with a message, where it is absent. */
export function sharedData(name: string): string | undefined {
  const file = path.join(PACKAGE_ROOT, '../shared/data', name);
  if (existsSync(file)) return file;
  process.stderr.write(`Skipping the tests that read ${file}, which is absent.\n`);
  return undefined;
}
