import { createHash } from 'node:crypto';
import { Fn, Stack, Token } from 'aws-cdk-lib';
import { Rule } from 'aws-cdk-lib/aws-events';
import { PolicyStatement, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';
import { admit } from '../core/spec/admission';
import type { Config } from '../core/deployment/config';
import { parseJobLocation } from '../core/spec/references';
import { refuse } from '../core/spec/refusal';
import { type JobSpec, locationsOf, mapLocations, parseSpec } from '../core/spec/spec';
import type { Functions } from './functions';
import type { ScheduleProps } from './props';
import { checkedAt } from './settings';

/** A rule's input template holds 8,192 characters, and base64 takes four for three bytes. */
const MAX_SCHEDULED_SPEC_BYTES = 6000;

/** The scheduler function, and a rule for each recurring job. */
export class Schedules extends Construct {
  private readonly scheduler: IFunction;

  constructor(
    scope: Construct,
    id: string,
    functions: Functions,
    private readonly config: Config,
    private readonly deadLetters: IQueue,
  ) {
    super(scope, id);
    this.scheduler = functions.add('scheduler', { deadLetterQueue: deadLetters });

    // One grant for all rules, by their names: a queue's policy has room for only 20 statements.
    const principal = new ServicePrincipal('events.amazonaws.com');
    const resourceName = this.ruleName('*');
    const sourceArn = Stack.of(this).formatArn({ service: 'events', resource: 'rule', resourceName });
    this.scheduler.addPermission('Schedules', { principal, sourceArn });
    deadLetters.addToResourcePolicy(
      new PolicyStatement({
        principals: [principal],
        actions: ['sqs:SendMessage'],
        resources: [deadLetters.queueArn],
        conditions: { ArnLike: { 'aws:SourceArn': sourceArn } },
      }),
    );
  }

  add(id: string, { schedule, spec }: ScheduleProps): Rule {
    const ruleName = this.ruleName(createHash('sha256').update(id).digest('hex').slice(0, 12));
    const rule = new Rule(this, id, { ruleName, schedule, description: `catherd schedule ${id}` });
    const specBase64 = checkedAt(rule, () => encode(spec, this.config));
    // Written out, because the CDK's own JSON would escape the spec once more inside Fn::Base64.
    const inputTemplate = `{"schedule":"${ruleName}","time":<time>,"specBase64":"${specBase64}"}`;
    // Both deliveries of one firing have the same time, which makes them one job.
    const input = { bind: () => ({ inputTemplate, inputPathsMap: { time: '$.time' } }) };
    rule.addTarget({
      bind: () => ({
        arn: this.scheduler.functionArn,
        input,
        deadLetterConfig: { arn: this.deadLetters.queueArn },
      }),
    });
    return rule;
  }

  private ruleName(suffix: string): string {
    return `${this.config.prefix}-schedule-${suffix}`;
  }
}

/** In base64, since EventBridge would read `<...>` in a user's text as a placeholder. Throws a `Refusal`. */
function encode(given: JobSpec, config: Config): string {
  const spec = parseSpec(given);
  for (const { location, field } of locationsOf(spec)) {
    if (!location.includes('://') && !parseJobLocation(location) && !Token.isUnresolved(location)) {
      refuse(field, 'a schedule cannot upload a local file; put it in one of dataBuckets');
    }
  }
  // What only the deployment resolves is checked each time the schedule fires.
  admit(
    mapLocations(spec, (location) => (Token.isUnresolved(location) ? 's3://unresolved/' : location)),
    config,
  );

  const json = JSON.stringify(given);
  const bytes = Buffer.byteLength(json);
  if (bytes > MAX_SCHEDULED_SPEC_BYTES) {
    refuse('', `a scheduled spec may have at most ${MAX_SCHEDULED_SPEC_BYTES} bytes; this has ${bytes}`);
  }
  if (!Token.isUnresolved(json)) return Buffer.from(json).toString('base64');
  // CloudFormation encodes this one, and is not to be trusted with more than ASCII.
  const escape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return Fn.base64(json.replace(/[^ -~]/g, escape));
}
