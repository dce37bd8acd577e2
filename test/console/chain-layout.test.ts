import { layOut } from '../../lib/console/views/chain-layout';

test('the jobs of two groups are never folded into one box', () => {
  const step = (id, fields) => ({ id, kind: 'train', status: 'queued', needs: [], ...fields });
  const members = ['a', 'b'].flatMap((groupId) => [0, 1, 2, 3, 4].map((i) => step(groupId + i, { groupId })));
  const steps = [...members, step('last', { needs: ['a0', 'b0'] })];

  const [first] = layOut({ steps, unread: [], isPartial: false }, 'last');

  expect(first.map((box) => box.steps.map(({ groupId }) => groupId).join(''))).toEqual(['aaaaa', 'bbbbb']);
});
