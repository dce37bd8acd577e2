import { z } from 'zod';
import { type Endpoints, endpointVariables } from './aws';
import { type Template, referenceSchema, resourcesOf } from './template';

/** Gives the endpoints that a role, named by its logical id, is to use in place of the plane's own. */
export type Intercept = (role: string, endpoints: Endpoints) => Promise<Endpoints>;

const functionSchema = z.looseObject({
  Environment: z.object({ Variables: z.record(z.string(), z.unknown()) }).optional(),
});

export async function intercepted(
  template: Template,
  endpointsOf: (role: string) => Promise<Endpoints>,
): Promise<Template> {
  const Resources = { ...template.Resources };
  const Type = 'AWS::Lambda::Function';
  for (const [id, properties] of resourcesOf(template, Type, functionSchema)) {
    const endpoints = await endpointsOf(referenceSchema.parse(properties.Role));
    const Variables = { ...properties.Environment?.Variables, ...endpointVariables(endpoints) };
    Resources[id] = { ...Resources[id], Type, Properties: { ...properties, Environment: { Variables } } };
  }
  return { ...template, Resources };
}
