import { randomInt } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import type { Clock } from '../app/ports';

export const systemClock: Clock = {
  now: Date.now,
  sleep: (ms) => (ms > 0 ? setTimeout(ms) : Promise.resolve()),
  random: Math.random,
  uniqueId: () => Array.from({ length: 20 }, () => randomInt(36).toString(36)).join(''),
};
