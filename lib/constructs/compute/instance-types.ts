/** What EC2's instance types offer, as far as admission needs to know. */
import type { Machine } from '../../core/deployment/config';

const SIZES = [2, 4, 8, 16, 32, 48, 64, 96];
const family = (sizes: number[], gibPerVcpu: number): Machine[] =>
  sizes.map((vcpus) => [vcpus, vcpus * gibPerVcpu, 0]);

const FAMILIES: Record<string, Machine[]> = {
  c6i: family([...SIZES, 128], 2),
  m6i: family([...SIZES, 128], 4),
  r6i: family([...SIZES, 128], 8),
  // Batch's own choice: the three above, and c7i.
  default_x86_64: [...family([...SIZES, 128], 8), ...family([192], 2)],
  g4dn: [
    [4, 16, 1],
    [8, 32, 1],
    [16, 64, 1],
    [32, 128, 1],
    [48, 192, 4],
    [64, 256, 1],
    [96, 384, 8],
  ],
};

/** Of a type in any other family, only the vCPUs are known: its size tells them. */
function machinesOfType(name: string): Machine[] | undefined {
  const [, familyName = '', size] = /^(\w+)(?:\.(large|\d*xlarge))?$/.exec(name) ?? [];
  const known = FAMILIES[familyName];
  if (size === undefined) return known;
  const vcpus = size === 'large' ? 2 : 4 * (parseInt(size) || 1);
  return [known?.find((machine) => machine[0] === vcpus) ?? [vcpus]];
}

const covers = (a: Machine, b: Machine): boolean =>
  [0, 1, 2].every((i) => (a[i] ?? Infinity) >= (b[i] ?? Infinity));

/**
 * Smallest first, and undefined if a type is unknown. The functions' configuration has little room, so a machine
 * is left out where another can stand for it. If jobs take `whole` instances, only one of the same size can.
 */
export function machinesOf(types: readonly string[], whole: boolean): Machine[] | undefined {
  const each = types.map(machinesOfType);
  if (each.includes(undefined)) return undefined;
  const standsFor = (a: Machine, b: Machine): boolean => covers(a, b) && (!whole || a[0] === b[0]);
  let kept: Machine[] = [];
  for (const machine of each.flatMap((machines) => machines ?? []))
    if (!kept.some((other) => standsFor(other, machine)))
      kept = [...kept.filter((other) => !standsFor(machine, other)), machine];
  return kept.sort((a, b) => a[0] - b[0]);
}
