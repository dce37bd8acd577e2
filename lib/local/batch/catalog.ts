/** The queues and job definitions that exist, and what may be submitted to them. */
import { type Definition, type Order, type Queue, batchArn, overridden } from './jobs';
import { MAX_SUBMIT_BYTES, type Submission, checkResources, refuse } from './requests';

export interface Catalog {
  readonly queues: readonly Queue[];
  readonly definitions: readonly Definition[];
}

/** From a name, `name:revision` or an ARN. */
export const nameOf = (reference: string): string => reference.replace(/^arn:.*\//, '').replace(/:\d+$/, '');

export function findQueue(catalog: Catalog, reference: string): Queue {
  const name = nameOf(reference);
  const queue = catalog.queues.find((each) => each.name === name);
  if (!queue) throw refuse(`JobQueue ${reference} not found.`);
  return queue;
}

export function orderOf(catalog: Catalog, request: Submission, createdAt: number): Order {
  const { jobName, arrayProperties, containerOverrides, nodeOverrides } = request;
  if (Buffer.byteLength(JSON.stringify(request)) > MAX_SUBMIT_BYTES) {
    throw refuse(`Job size must be less than ${MAX_SUBMIT_BYTES} bytes.`);
  }
  const queue = findQueue(catalog, request.jobQueue);
  const definitionName = nameOf(request.jobDefinition);
  const definition = catalog.definitions.find(({ name }) => name === definitionName);
  if (!definition) throw refuse(`JobDefinition ${request.jobDefinition} does not exist or is not ACTIVE.`);
  if (definition.fargate !== queue.fargate) {
    throw refuse("Job Queue's compute environments do not match the job definition's platform capabilities.");
  }
  if (definition.numNodes ? (arrayProperties ?? containerOverrides) : nodeOverrides) {
    throw refuse('Multi-node jobs take nodeOverrides only, and other jobs do not take them.');
  }
  const overrides = containerOverrides ?? nodeOverrides?.nodePropertyOverrides?.[0]?.containerOverrides ?? {};
  const container = overridden(definition.container, overrides);
  checkResources(container.resourceRequirements, definition.fargate);
  return {
    name: jobName,
    queue,
    definition,
    container,
    overridesLength: JSON.stringify([overrides.command, overrides.environment]).length,
    timeoutSeconds: request.timeout?.attemptDurationSeconds,
    createdAt,
  };
}

const HEALTHY = { state: 'ENABLED', status: 'VALID' } as const;

/** An empty request asks for all. */
const isAsked = (references: readonly string[], name: string): boolean =>
  references.length === 0 || references.map(nameOf).includes(name);

export const describeQueues = (catalog: Catalog, references: readonly string[]) =>
  catalog.queues
    .filter(({ name }) => isAsked(references, name))
    .map(({ name, priority, environments = [] }) => ({
      ...HEALTHY,
      jobQueueName: name,
      jobQueueArn: batchArn(`job-queue/${name}`),
      statusReason: 'JobQueue Healthy',
      priority,
      computeEnvironmentOrder: environments.map((environment, index) => ({
        order: index + 1,
        computeEnvironment: batchArn(`compute-environment/${environment}`),
      })),
    }));

export const describeEnvironments = (catalog: Catalog, references: readonly string[]) =>
  [...new Set(catalog.queues.flatMap(({ environments = [] }) => environments))]
    .filter((name) => isAsked(references, name))
    .map((name) => ({
      ...HEALTHY,
      computeEnvironmentName: name,
      computeEnvironmentArn: batchArn(`compute-environment/${name}`),
      type: 'MANAGED',
      statusReason: 'ComputeEnvironment Healthy',
    }));
