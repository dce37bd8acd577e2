/** Arranges a chain's steps in levels, each step after all that it waits for. */
import type { Chain, Step } from '../../core/api/chain';
import { groupBy } from '../../core/group-by';

/** More steps than this that are alike become one box. */
const MAX_ALIKE = 4;
/** On a level with more boxes than this, steps are alike whatever they wait for. */
const MAX_ABREAST = 8;

export interface Box {
  readonly key: string;
  /** None in a lane, which keeps room for a link that passes over a level. */
  readonly steps: Step[];
  /** The keys of the boxes on the level before, from which links come. */
  readonly from: string[];
  /** It stands for these jobs of a large group, of which nothing else is known. */
  readonly unread?: Chain['unread'][number];
}

const unique = <T>(items: readonly T[]): T[] => [...new Set(items)];

/** A group is drawn only where something waits for it. It then follows the last of its jobs. */
function drawnSteps({ steps }: Chain): Step[] {
  const [known, needed] = [new Set(steps.map(({ id }) => id)), new Set(steps.flatMap(({ needs }) => needs))];
  const lastOf = (groupId: string): string[] => {
    const members = steps.filter((step) => step.groupId === groupId);
    return members.map(({ id }) => id).filter((id) => !members.some(({ needs }) => needs.includes(id)));
  };
  return steps
    .filter(({ id, kind }) => kind !== 'group' || needed.has(id))
    .map((step) => ({
      ...step,
      needs: step.kind === 'group' ? lastOf(step.id) : step.needs.filter((id) => known.has(id)),
    }))
    .sort((a, b) => Number(!!a.rerunOf) - Number(!!b.rerunOf) || (a.id < b.id ? -1 : 1));
}

function levelsOf(steps: readonly Step[]): Step[][] {
  const levels: Step[][] = [];
  const placed = new Set<string>();
  for (;;) {
    const level = steps.filter(({ id, needs }) => !placed.has(id) && needs.every((need) => placed.has(need)));
    if (level.length === 0) return levels;
    for (const { id } of level) placed.add(id);
    levels.push(level);
  }
}

/** The steps of one level, by box. The current step always has its own. */
function fold(level: readonly Step[], sourcesOf: (step: Step) => string[], currentId: string): Step[][] {
  const foldBy = (likenessOf: (step: Step) => unknown, most: number): Step[][] =>
    [...groupBy(level, (step) => (step.id === currentId ? step : likenessOf(step))).values()].flatMap(
      (alike) => (alike.length > most ? [alike] : alike.map((step) => [step])),
    );
  const boxes = foldBy((step) => [step.kind, step.groupId, ...sourcesOf(step).sort()].join(), MAX_ALIKE);
  return boxes.length > MAX_ABREAST ? foldBy(({ kind }) => kind, 1) : boxes;
}

/** Puts each box near those that it follows, so that few links cross. */
function untangle(levels: Box[][]): void {
  const places = new Map<string, number>();
  for (const level of levels) {
    const pull = ({ from }: Box): number =>
      from.reduce((sum, key) => sum + (places.get(key) ?? 0), 0) / (from.length || 1);
    level.sort((a, b) => pull(a) - pull(b));
    level.forEach(({ key }, place) => places.set(key, place));
  }
}

/** Beside the box that holds most of the same group. */
function addUnread(levels: Box[][], unread: Chain['unread'][number]): void {
  const shareOf = ({ steps }: Box): number =>
    steps.filter(({ groupId }) => groupId === unread.groupId).length;
  const most = Math.max(...levels.flat().map(shareOf));
  const level = levels.findLast((boxes) => boxes.some((box) => shareOf(box) === most));
  const box = { key: `unread ${unread.groupId}`, steps: [], from: [], unread };
  level?.splice(level.findLastIndex((one) => shareOf(one) === most) + 1, 0, box);
}

/** Fewer than two levels where nothing waits for anything. */
export function layOut(chain: Chain, currentId: string): Box[][] {
  const levels: Box[][] = [];
  const boxKeys = new Map<string, string>();
  const sourcesOf = ({ needs }: Step): string[] => unique(needs.flatMap((id) => boxKeys.get(id) ?? []));
  /** The box itself where it is on that level, or else its lane there. */
  const reaching = (key: string, depth: number): string => {
    const [level = [], lane] = [levels[depth], `${key} ${depth}`];
    if (level.some((box) => box.key === key)) return key;
    if (!level.some((box) => box.key === lane))
      level.push({ key: lane, steps: [], from: [reaching(key, depth - 1)] });
    return lane;
  };
  for (const [depth, level] of levelsOf(drawnSteps(chain)).entries()) {
    const boxes = fold(level, sourcesOf, currentId).map((steps) => ({
      key: steps[0]?.id ?? '',
      steps,
      from: unique(steps.flatMap(sourcesOf)).map((key) => reaching(key, depth - 1)),
    }));
    for (const { key, steps } of boxes) for (const { id } of steps) boxKeys.set(id, key);
    levels.push(boxes);
  }
  untangle(levels);
  for (const unread of chain.unread) addUnread(levels, unread);
  return levels;
}
