import { shortened } from '../../lib/display/format';

test('long texts that differ in two places far apart stay different when they are cut', () => {
  const gap = '-'.repeat(40);
  const texts = ['aa', 'ab', 'ba', 'bb'].map(([one, other]) => [gap, one, gap, other, gap].join(''));

  expect(new Set(shortened(texts, 14)).size).toBe(4);
});

test('a cut leaves no half of a character', () => {
  expect(shortened(['a🌽🌽🌽'], 4)).toEqual(['a🌽…']);
});
