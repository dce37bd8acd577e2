import { CfnOutput } from 'aws-cdk-lib';
import { type Grant, type IGrantable, type IRole, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import { Construct } from 'constructs';
import type { Config } from '../core/config';
import { outputDescription, type OutputName } from '../core/outputs';
import { Compute } from './compute';
import { Functions } from './functions';
import { Api } from './http-api';
import { jobMachine, launchMachine, launchMachineArn } from './machines';
import { grantJob, type Resources } from './permissions';
import type { CatherdProps } from './props';
import { Queues } from './queues';
import { type Settings, settingsOf } from './settings';
import { Storage } from './storage';
import { addTriggers } from './triggers';
import { variantOf } from './variant';

/** A control plane that trains CatBoost models on AWS Batch, with no server to keep alive. */
export class Catherd extends Construct {
  readonly apiUrl: string;
  readonly bucket: IBucket;
  readonly jobRole: IRole;
  private readonly api: Api;

  constructor(scope: Construct, id: string, props: CatherdProps = {}) {
    super(scope, id);
    const settings = settingsOf(this, props);
    const prefix = variantOf(this).prefix(this);
    const storage = new Storage(this, 'Storage', settings.retention);
    const queues = new Queues(this, 'Queues');
    const jobRole = new Role(this, 'JobRole', { assumedBy: new ServicePrincipal('ecs-tasks.amazonaws.com') });
    grantJob(jobRole, storage.bucket, settings.dataBuckets);
    const compute = new Compute(this, 'Compute', { prefix, settings, jobRole, logGroup: storage.jobLogs });

    const resources: Resources = {
      prefix,
      storage,
      queues,
      dataBuckets: settings.dataBuckets,
      jobMachine: jobMachine(this, prefix, queues.submit),
      launchMachineArn: launchMachineArn(this, prefix),
      batchQueueArns: compute.queueArns,
    };
    const functions = new Functions(this, 'Functions', configOf(resources, compute, settings), resources);
    const reaper = functions.add('reaper');
    addTriggers(this, resources, {
      reaper,
      submitter: functions.add('submitter'),
      finalizer: functions.add('finalizer'),
      tracker: functions.add('tracker'),
    });
    launchMachine(this, prefix, functions.add('launcher'));

    const { logDays } = settings.retention;
    this.api = new Api(this, 'Api', { prefix, handler: functions.add('api'), logDays });
    if (settings.openeo) {
      const { requestsPerSecond, ...caps } = settings.openeo;
      this.api.serveOpenEo(
        functions.add('openeo', { CATHERD_OPENEO: JSON.stringify(caps) }),
        requestsPerSecond,
      );
    }

    this.apiUrl = this.api.http.apiEndpoint;
    this.bucket = storage.bucket;
    this.jobRole = jobRole;
    const outputs: Partial<Record<OutputName, string>> = {
      ApiUrl: this.apiUrl,
      ApiId: this.api.http.apiId,
      Prefix: prefix,
      Bucket: storage.bucket.bucketName,
      Table: storage.table.tableName,
      JobLogGroup: storage.jobLogs.logGroupName,
      ControlLogGroup: storage.controlLogs.logGroupName,
      ReaperFunction: reaper.functionName,
      DeadLetterQueueArn: queues.deadLetters.queueArn,
    };
    for (const [name, value] of Object.entries(outputs)) {
      new CfnOutput(this, name, { value, description: outputDescription(name as OutputName) });
    }
  }

  grantRead(grantee: IGrantable): Grant {
    return this.api.grant(grantee, ['GET']);
  }
}

function configOf(resources: Resources, compute: Compute, settings: Settings): Config {
  const { storage, queues } = resources;
  return {
    prefix: resources.prefix,
    bucket: storage.bucket.bucketName,
    table: storage.table.tableName,
    dataBuckets: settings.dataBuckets.map((bucket) => bucket.bucketName),
    jobMachineArn: resources.jobMachine.stateMachineArn,
    launchMachineArn: resources.launchMachineArn,
    submitQueueUrls: { lone: queues.submit.lone.queueUrl, group: queues.submit.group.queueUrl },
    deadLetterQueueUrl: queues.deadLetters.queueUrl,
    jobLogGroup: storage.jobLogs.logGroupName,
    pools: compute.pools,
    images: compute.images,
    batchCallsPerSecond: settings.batchCallsPerSecond,
    maxRetryMemoryMiB: settings.maxRetryMemoryMiB,
    recordRetentionDays: settings.retention.recordDays,
  };
}
