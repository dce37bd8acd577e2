import { rerunGroup } from '../../lib/app/groups/rerun';
import { memberId } from '../../lib/core/records/group';
import { many, Setting, TRAIN } from './setting';

/** In the first group, the jobs with these indexes crash. */
async function groupWith(crashing: number[], request: object) {
  const world: Setting = new Setting({
    script: (jobId) => ({
      ending: crashing.some((i) => jobId === memberId(id, i)) ? 'crash' : 'model',
      seconds: 5,
    }),
  });
  const id = await world.submitGroup(request);
  await world.until(() => world.isQuiet);
  const rerun = (body = {}, caller?) =>
    world.call((ports) => rerunGroup(ports, world.group(id), { only: 'failed', ...body }, caller));
  return { world, id, rerun };
}

test("a rerun has the failed jobs, with their tags and their group's", async () => {
  const jobs = many(30).map((spec, i) => ({ ...spec, name: `tile ${i}`, tags: { kind: 'tile' } }));
  const { world, id, rerun } = await groupWith([3, 17], {
    name: 'tiles',
    tags: { site: 'sinop', kind: 'all' },
    jobs,
  });

  const again = await rerun({}, { submittedBy: 'me', idempotencyKey: 'k' });
  await world.until(() => world.isQuiet);

  expect(again).toMatchObject({ name: 'tiles (rerun)', rerunOf: id, total: 2 });
  expect([0, 1].map((i) => world.job(memberId(again.id, i)))).toMatchObject(
    ['tile 3', 'tile 17'].map((name) => ({
      status: 'succeeded',
      submittedBy: 'me',
      spec: { name, tags: { site: 'sinop', kind: 'tile' } },
    })),
  );
  expect((await rerun({}, { idempotencyKey: 'k' })).id).toBe(again.id);
});

test('a job that failed with the one that it waited for now waits for the new one', async () => {
  const jobs = [
    { ...TRAIN, name: 'first' },
    { ...TRAIN, name: 'model' },
    { after: ['first'], command: { argv: ['map'], files: ['job:model'] } },
  ];
  const { world, id, rerun } = await groupWith([1], { jobs });

  const again = await rerun();
  await world.until(() => world.isQuiet);

  expect(world.job(memberId(again.id, 1))).toMatchObject({
    status: 'succeeded',
    spec: { after: [memberId(id, 0)], command: { files: [`job:${memberId(again.id, 0)}`] } },
  });
  await expect(rerun({ code: 'DEPENDENCY_FAILED' })).rejects.toThrow('Run that one again too');
  await expect(rerun({ code: 'STALLED' })).rejects.toThrow('has failed with "STALLED"');
});

test('a group without failures has nothing to run again', async () => {
  await expect((await groupWith([], { jobs: many(2) })).rerun()).rejects.toThrow(/no job of g\w+ has failed/);
});

test("tags that would pass the limit with the group's are refused, since no rerun could have them", async () => {
  const tags = (prefix) => Object.fromEntries([...Array(12).keys()].map((i) => [prefix + i, 'x']));

  await expect(groupWith([], { tags: tags('a'), jobs: [{ ...TRAIN, tags: tags('b') }] })).rejects.toThrow(
    'jobs[0].tags',
  );
});
