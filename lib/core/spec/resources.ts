import { z } from 'zod';
import { closedObject } from './refusal';

export const resourcesSchema = closedObject({
  vcpus: z.number().positive().max(1024).default(1).describe('Per node.'),
  memoryMiB: z
    .int()
    .min(1)
    .max(32 * 1024 * 1024)
    .default(2048)
    .describe('Per node.'),
  gpus: z.int().min(0).max(16).default(0).describe('Per node.'),
  nodes: z.int().min(1).max(100).default(1),
  spot: z.boolean().default(false),
});

export type Resources = z.output<typeof resourcesSchema>;
