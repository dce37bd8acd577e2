/** The local stack as `npm run build` synthesized it, and the little that local mode reads from it. */
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { z } from 'zod';
import { LOCAL_REGION } from './aws';
import type { Catalog } from './batch/catalog';
import type { Definition } from './batch/jobs';
import { PACKAGE_ROOT } from './paths';

const resourceSchema = z.looseObject({
  Type: z.string(),
  Properties: z.record(z.string(), z.unknown()).optional(),
});

export const assemblySchema = z.object({
  template: z.looseObject({
    Parameters: z.record(z.string(), z.unknown()).optional(),
    Resources: z.record(z.string(), resourceSchema),
  }),
  /** The folder, from the package's root, that each object in the CDK's asset bucket is a zip of. */
  assets: z.record(z.string(), z.string()),
});
export type Assembly = z.infer<typeof assemblySchema>;
export type Template = Assembly['template'];

export const ASSEMBLY_FILE = path.join(PACKAGE_ROOT, 'dist/local/assembly.json');

export const builtAssembly = (): Assembly =>
  assemblySchema.parse(JSON.parse(readFileSync(ASSEMBLY_FILE, 'utf8')));

/** The logical id and the properties of each resource of a type. */
export const resourcesOf = <T>(template: Template, type: string, schema: z.ZodType<T>): [string, T][] =>
  Object.entries(template.Resources)
    .filter(([, { Type }]) => Type === type)
    .map(([id, { Properties }]) => [id, schema.parse(Properties)]);

/** Yields the logical id that a `Ref` or an `Fn::GetAtt` points at. */
export const referenceSchema = z.union([
  z.object({ Ref: z.string() }).transform(({ Ref }) => Ref),
  z.object({ 'Fn::GetAtt': z.tuple([z.string(), z.string()]) }).transform((value) => value['Fn::GetAtt'][0]),
]);

const valueSchema = z.union([
  z.string(),
  z.object({ Ref: z.literal('AWS::Region') }).transform(() => LOCAL_REGION),
]);

const containerSchema = z.object({
  Image: z.string(),
  Command: z.array(z.string()).default([]),
  Environment: z.array(z.object({ Name: z.string(), Value: valueSchema })).default([]),
  ResourceRequirements: z.array(z.object({ Type: z.enum(['VCPU', 'MEMORY', 'GPU']), Value: z.string() })),
  JobRoleArn: referenceSchema,
});

const definitionSchema = z.union([
  z.object({
    JobDefinitionName: z.string(),
    PlatformCapabilities: z.array(z.string()),
    ContainerProperties: containerSchema,
  }),
  z.object({
    JobDefinitionName: z.string(),
    NodeProperties: z.object({
      MainNode: z.literal(0),
      NumNodes: z.number(),
      NodeRangeProperties: z.tuple([z.object({ TargetNodes: z.literal('0:'), Container: containerSchema })]),
    }),
  }),
]);

function definitionOf(properties: z.infer<typeof definitionSchema>): Definition {
  const isMultiNode = 'NodeProperties' in properties;
  const container = isMultiNode
    ? properties.NodeProperties.NodeRangeProperties[0].Container
    : properties.ContainerProperties;
  return {
    name: properties.JobDefinitionName,
    fargate: !isMultiNode && properties.PlatformCapabilities.includes('FARGATE'),
    numNodes: isMultiNode ? properties.NodeProperties.NumNodes : undefined,
    container: {
      image: container.Image,
      jobRoleArn: container.JobRoleArn,
      command: container.Command,
      environment: container.Environment.map(({ Name, Value }) => ({ name: Name, value: Value })),
      resourceRequirements: container.ResourceRequirements.map(({ Type, Value }) => ({
        type: Type,
        value: Value,
      })),
    },
  };
}

const environmentSchema = z.object({ ComputeResources: z.object({ Type: z.string() }) });
const queueSchema = z.object({
  Priority: z.number(),
  ComputeEnvironmentOrder: z.array(z.object({ ComputeEnvironment: referenceSchema })),
});

/** Batch's resources are in the template but never created, so each goes by its logical id. */
export function catalogOf(template: Template): Catalog {
  const serverless = resourcesOf(template, 'AWS::Batch::ComputeEnvironment', environmentSchema)
    .filter(([, { ComputeResources }]) => ComputeResources.Type.startsWith('FARGATE'))
    .map(([id]) => id);
  const queues = resourcesOf(template, 'AWS::Batch::JobQueue', queueSchema).map(([name, queue]) => {
    const environments = queue.ComputeEnvironmentOrder.map((each) => each.ComputeEnvironment);
    const fargate = environments.every((id) => serverless.includes(id));
    return { name, priority: queue.Priority, environments, fargate };
  });
  const definitions = resourcesOf(template, 'AWS::Batch::JobDefinition', definitionSchema);
  return { queues, definitions: definitions.map(([, properties]) => definitionOf(properties)) };
}
