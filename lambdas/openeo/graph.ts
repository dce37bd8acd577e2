/** Evaluates a process graph to the model that it asks for. Nothing is read and nothing is trained here. */
import { z } from 'zod';
import { quote } from '../../lib/core/spec/refusal';
import { reject } from './errors';
import { Model, PROCESSES, type VectorCube } from './processes';

const MAX_NODES = 1000;

const nodeSchema = z.object({
  process_id: z.string(),
  namespace: z.string().nullish(),
  arguments: z.record(z.string(), z.unknown()),
  result: z.boolean().optional(),
});
type GraphNode = z.infer<typeof nodeSchema>;

const processSchema = z.object({
  process_graph: z.record(z.string(), nodeSchema),
  parameters: z.array(z.object({ name: z.string(), default: z.unknown().optional() })).nullish(),
});
const nodeReference = z.object({ from_node: z.string() });
const parameterReference = z.object({ from_parameter: z.string() });

const isObject = (value: unknown): value is object => typeof value === 'object' && value !== null;

function parse(process: unknown): z.infer<typeof processSchema> {
  if (!isObject(process) || !('process_graph' in process) || !isObject(process.process_graph)) {
    reject('ProcessGraphMissing', 'The process has no `process_graph`.');
  }
  if (Object.keys(process.process_graph).length > MAX_NODES) {
    reject('ProcessGraphComplexity', `A process graph may have at most ${MAX_NODES} nodes.`);
  }
  const { data, error } = processSchema.safeParse(process);
  const [issue] = error?.issues ?? [];
  return (
    data ?? reject('ProcessGraphInvalid', `${quote(z.core.toDotPath(issue?.path ?? []))}: ${issue?.message}`)
  );
}

function processOf({ process_id: id, namespace }: GraphNode) {
  const builtIn = (namespace ?? 'backend') === 'backend';
  const process = builtIn ? PROCESSES.get(id) : undefined;
  if (process) return process;
  const where = builtIn ? '' : ` in namespace ${quote(namespace ?? '')}`;
  const offer = [...PROCESSES.keys()].join(', ');
  return reject(
    'ProcessUnsupported',
    `Process ${quote(id)}${where} is not available. This service has ${offer}.`,
  );
}

function rejectArguments(id: string, args: Record<string, unknown>, issue: z.core.$ZodIssue): never {
  const [name] = issue.path;
  if (name === undefined && issue.code === 'unrecognized_keys') {
    reject('ProcessParameterUnsupported', `Process "${id}" has no parameter ${quote(issue.keys[0] ?? '')}.`);
  }
  const parameter = quote(z.core.toDotPath(issue.path));
  if (args[String(name)] === undefined)
    reject('ProcessParameterRequired', `Process "${id}" needs the parameter ${parameter}.`);
  reject(
    'ProcessParameterInvalid',
    `Parameter ${parameter} of process "${id}" is invalid: ${issue.message.slice(0, 300)}.`,
  );
}

export function evaluateGraph(process: unknown): Model {
  const { process_graph: graph, parameters } = parse(process);
  const nodes = new Map(Object.entries(graph));
  // Before anything else, so that this is the error of a graph that was written for another service.
  for (const node of nodes.values()) processOf(node);
  const values = new Map<string, VectorCube | Model | 'pending'>();

  function resolve(argument: unknown): unknown {
    const { data: link } = nodeReference.safeParse(argument);
    if (link) return evaluate(link.from_node);
    const name = parameterReference.safeParse(argument).data?.from_parameter;
    if (name === undefined) return argument;
    const fallback = parameters?.find((parameter) => parameter.name === name)?.default;
    return fallback === undefined
      ? reject('ProcessParameterMissing', `Parameter ${quote(name)} has no value.`)
      : fallback;
  }

  function evaluate(name: string): VectorCube | Model {
    const node = nodes.get(name) ?? reject('ProcessGraphInvalid', `There is no node ${quote(name)}.`);
    const known = values.get(name);
    if (known === 'pending') reject('ProcessGraphInvalid', `Node ${quote(name)} depends on itself.`);
    if (known) return known;
    values.set(name, 'pending');
    const args = Object.fromEntries(
      Object.entries(node.arguments).map(([key, value]) => [key, resolve(value)]),
    );
    try {
      const value = processOf(node).evaluate(args);
      values.set(name, value);
      return value;
    } catch (error) {
      if (error instanceof z.ZodError && error.issues[0])
        rejectArguments(node.process_id, args, error.issues[0]);
      throw error;
    }
  }

  const [result, ...others] = [...nodes].filter(([, node]) => node.result);
  if (!result || others.length > 0)
    reject('ProcessGraphInvalid', 'Exactly one node must have `result: true`.');
  const value = evaluate(result[0]);
  if (value instanceof Model) return value;
  return reject(
    'ProcessGraphInvalid',
    `The graph ends in "${result[1].process_id}". It must end in the model of fit_class_catboost.`,
  );
}
