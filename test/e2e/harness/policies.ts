/** The roles' policies as the template deployed them, and as much of IAM as they use. */
import { CloudFormationClient, DescribeStackResourcesCommand } from '@aws-sdk/client-cloudformation';
import { GetRolePolicyCommand, IAMClient, ListRolePoliciesCommand } from '@aws-sdk/client-iam';
import { STACK_NAME } from '../../../lib/core/deployment/stack-outputs';
import { localClientConfig } from '../../../lib/local/aws';
import type { Call } from './recorder';

export interface Statement {
  Effect: string;
  Action: string | string[];
  Resource: string | string[];
  Condition?: Record<string, Record<string, string | string[]>>;
}

/** By the role's logical id. */
export type Policies = Record<string, Statement[]>;

export async function readPolicies(awsEndpoint: string): Promise<Policies> {
  const iam = new IAMClient(localClientConfig(awsEndpoint));
  const { StackResources } = await new CloudFormationClient(localClientConfig(awsEndpoint)).send(
    new DescribeStackResourcesCommand({ StackName: STACK_NAME }),
  );
  const policies: Policies = {};
  for (const { ResourceType, LogicalResourceId, PhysicalResourceId: RoleName } of StackResources) {
    if (ResourceType !== 'AWS::IAM::Role') continue;
    policies[LogicalResourceId] = [];
    for (const PolicyName of (await iam.send(new ListRolePoliciesCommand({ RoleName }))).PolicyNames) {
      const { PolicyDocument } = await iam.send(new GetRolePolicyCommand({ RoleName, PolicyName }));
      policies[LogicalResourceId].push(...JSON.parse(decodeURIComponent(PolicyDocument)).Statement);
    }
  }
  return policies;
}

const matches = (patterns: string | string[], text: string, flags = '') =>
  [patterns].flat().some((pattern) => {
    const source = pattern
      .replace(/[.+^${}()|[\]\\]/g, '\\$&')
      .replaceAll('*', '.*')
      .replaceAll('?', '.');
    return new RegExp(`^${source}$`, `s${flags}`).test(text);
  });

function allows({ Effect, Action, Resource, Condition = {} }: Statement, call: Call): boolean {
  const { StringEquals = {}, 'ForAllValues:StringLike': like = {}, ...others } = Condition;
  if (Effect !== 'Allow' || !Action || !Resource || Object.keys(others).length > 0) {
    throw new Error(`The permission check cannot judge a statement of ${call.role}: ${Effect} ${Action}`);
  }
  return (
    matches(Action, call.action, 'i') &&
    matches(Resource, call.resource) &&
    Object.entries(like).every(([key, patterns]) => matches(patterns, call.context?.[key] ?? '')) &&
    Object.entries(StringEquals).every(([key, values]) => [values].flat().includes(call.context?.[key]))
  );
}

export const deniedCalls = (calls: Call[], policies: Policies): Call[] =>
  calls.filter((call) => !policies[call.role]?.some((statement) => allows(statement, call)));
