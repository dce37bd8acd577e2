/** An app that was written against a release still synthesizes, and its stack updates in place. */
import { Catherd } from '../../lib/constructs/catherd';
import { deployed } from '../constructs/deployed';
import { describeRelease, fromRelease, inRelease } from './release';

/** For what holds state or work in progress: the properties that CloudFormation can change only by replacement. */
const REPLACING = {
  'DynamoDB::Table': ['TableName', 'KeySchema', 'LocalSecondaryIndexes', 'ImportSourceSpecification'],
  'DynamoDB::GlobalTable': ['TableName', 'KeySchema', 'LocalSecondaryIndexes'],
  'S3::Bucket': ['BucketName'],
  'SQS::Queue': ['QueueName', 'FifoQueue'],
  'StepFunctions::StateMachine': ['StateMachineName', 'StateMachineType'],
  'Logs::LogGroup': ['LogGroupName'],
  'Batch::JobQueue': ['JobQueueName'],
};

const identities = (stack) =>
  Object.entries(REPLACING).flatMap(([type, names]) =>
    stack
      .ofType(type)
      .map(({ id, Properties = {} }) => ({ id, type, fixed: names.map((name) => Properties[name]) })),
  );
const indexes = (stack) =>
  [...stack.all('DynamoDB::Table'), ...stack.all('DynamoDB::GlobalTable')][0].GlobalSecondaryIndexes;

describeRelease('its apps', () => {
  let current;
  let variants;
  let Released;

  beforeAll(() => {
    Released = fromRelease('lib/constructs/catherd').Catherd;
    jest.doMock(inRelease('lib/constructs/catherd'), () => ({
      Catherd: function (...args) {
        return new current(...args);
      },
    }));
    variants = fromRelease('test/constructs/variants');
  });

  test.each(['default', 'everything', 'example'])('%s updates without losing anything', (name) => {
    const [before, after] = [Released, Catherd].map((construct) => {
      current = construct;
      return deployed(variants.VARIANTS[name](variants.newApp()));
    });

    expect(after.raw).not.toEqual(before.raw);
    expect(new Set(identities(before).map(({ type }) => type)).size).toBe(Object.keys(REPLACING).length - 1);
    expect(identities(after)).toEqual(expect.arrayContaining(identities(before)));
    expect(Object.keys(after.raw.Outputs)).toEqual(expect.arrayContaining(Object.keys(before.raw.Outputs)));
    // An index cannot change, and one update can add only one.
    expect(indexes(after)).toEqual(expect.arrayContaining(indexes(before)));
    expect(indexes(after).length - indexes(before).length).toBeLessThanOrEqual(1);
  });

  test("the construct's methods and the package's exports are all still there", async () => {
    const methods = (type) => Object.getOwnPropertyNames(type.prototype);

    expect(methods(Catherd)).toEqual(expect.arrayContaining(methods(Released)));
    expect(Object.keys(await import('../../lib'))).toEqual(
      expect.arrayContaining(Object.keys(fromRelease('lib'))),
    );
  });
});
