import { chainAround, MAX_STEPS } from '../../lib/app/chains/walk';
import { cancelGroup } from '../../lib/app/groups/control';
import { rerunGroup } from '../../lib/app/groups/rerun';
import { cancelJob } from '../../lib/app/jobs/accept';
import { rerunJob } from '../../lib/app/jobs/rerun';
import { memberId } from '../../lib/core/records/group';
import { jsonLines, many, Setting, TRAIN } from './setting';

const step = (name: string, ...after: string[]) => ({ ...TRAIN, name, ...(after.length > 0 && { after }) });
const chainOf = (world: Setting, id: string) => world.call((ports) => chainAround(ports, id));
const sum = (counts: object) => Object.values(counts).reduce((a, b) => a + b);

/** By name, the names of what each job waits for. */
function linksOf({ steps }) {
  const nameOf = (id: string) => steps.find((one) => one.id === id).name;
  const jobs = steps.filter(({ kind }) => kind !== 'group');
  return Object.fromEntries(jobs.map(({ name, needs }) => [name, needs.map(nameOf).join()]));
}

test('each step of a diamond of standalone jobs gives all of it, also once they have ended', async () => {
  const world = Setting.where(['model']);
  const ids = [];
  for (const spec of [step('a'), step('b', 'a'), step('c', 'a'), step('d', 'b', 'c'), step('apart')])
    ids.push(await world.submit(spec));
  await world.until(() => world.isQuiet);

  for (const id of ids.slice(0, 4)) {
    const chain = await chainOf(world, id);
    expect(linksOf(chain)).toEqual({ a: '', b: 'a', c: 'a', d: 'b,c' });
    expect([chain.steps[0].id, chain.isPartial]).toEqual([id, false]);
  }
  expect(linksOf(await chainOf(world, ids[4]))).toEqual({ apart: '' });
  expect(await chainOf(world, `j${'0'.repeat(20)}`)).toBeUndefined();
});

test('a group has the steps outside it, and those that it has not launched or never will', async () => {
  const world = Setting.where(['model'], {}, 3600);
  await world.submit(step('before'));
  await world.time.runUntil(() => false, 5000);
  const jobs = [step('a', 'before'), step('b', 'a'), step('c', 'b', 'before')];
  const id = await world.submitGroup({ name: 'all', jobs, maxInFlight: 1 });
  await world.submit(step('last', 'all'));
  await world.time.runUntil(() => false, 20_000);

  const chain = await chainOf(world, id);
  await world.call((ports) => cancelGroup(ports, id));
  await world.until(() => world.isQuiet);

  expect(linksOf(chain)).toEqual({ before: '', a: 'before', b: 'a', c: 'b,before', last: 'all' });
  expect(chain.steps.filter(({ unlaunched }) => unlaunched).map(({ name }) => name)).toEqual(['b', 'c']);
  expect((await chainOf(world, memberId(id, 2))).steps[0]).toMatchObject({ name: 'c', status: 'canceled' });
});

test("a group's rerun is linked to the steps that it runs again", async () => {
  const world = Setting.where(['model'], {}, 600);
  const id = await world.submitGroup({ jobs: [step('a'), step('b', 'a')] });
  await world.until(() => world.job(memberId(id, 1)));
  await world.call((ports) => cancelJob(ports, memberId(id, 0)));
  await world.until(() => world.isQuiet);
  await world.call((ports) => rerunJob(ports, world.job(memberId(id, 0)), {}));

  const again = await world.call((ports) => rerunGroup(ports, world.group(id), { only: 'failed' }));
  await world.until(() => world.job(memberId(again.id, 0)));

  const { steps } = await chainOf(world, memberId(again.id, 0));
  expect(steps.map(({ name, rerunOf }) => [name, rerunOf])).toEqual([
    ['b', memberId(id, 1)],
    ['a', memberId(id, 0)],
  ]);
});

test('a fan-out of thousands is read in part, counted in full, and hides no other follower', async () => {
  const world = Setting.where(['model'], {}, 36_000);
  const model = await world.submit(step('model'));
  await world.submit(step('older', 'model'));
  await world.time.runUntil(() => false, 5000);
  const id = await world.submitFile(jsonLines(many(2000, step('tile', model))));
  await world.until(() => world.group(id).launched >= 600);

  const { steps, unread } = await chainOf(world, model);

  const tiles = steps.filter(({ name }) => name === 'tile');
  expect(steps.length).toBeLessThan(MAX_STEPS);
  expect(steps.map(({ name }) => name)).toContain('older');
  expect(tiles.length + sum(unread[0].counts)).toBe(2000);
});

test('a chain that is too long to read says so', async () => {
  const world = Setting.where(['model'], {}, 36_000);
  let last = await world.submit();
  for (let i = 0; i < 50; i++) last = await world.submit({ ...TRAIN, after: [last] });

  const { steps, isPartial } = await chainOf(world, last);

  expect([steps.length, isPartial]).toEqual([41, true]);
});
