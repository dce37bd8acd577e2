/** How tools find a deployed plane. */

/** The stack that `cdk deploy` makes from a checkout. */
export const STACK_NAME = 'Catherd';

export type OutputName =
  | 'ApiUrl'
  | 'ApiId'
  | 'Prefix'
  | 'Bucket'
  | 'Table'
  | 'JobLogGroup'
  | 'ControlLogGroup'
  | 'ReaperFunction'
  | 'DeadLetterQueueArn'
  | 'AlarmTopicArn';

/** An output's key depends on where an app puts the construct, so its description names it. */
export const outputDescription = (name: OutputName): string => `catherd ${name}`;

/** One value for each plane among a stack's outputs, as DescribeStacks gives them. */
export const outputValues = (
  outputs: readonly { Description?: string; OutputValue?: string }[],
  name: OutputName,
): string[] =>
  outputs.flatMap(({ Description, OutputValue }) =>
    Description === outputDescription(name) && OutputValue ? [OutputValue] : [],
  );
