import { areaRows } from '../../../lib/core/kinds/assess/areas-table';

const accuracies = {
  usersAccuracy: 1,
  usersAccuracyMargin: 0.1,
  producersAccuracy: null,
  producersAccuracyMargin: null,
};

test.each([
  [8.7216, 7.6543, 0.8841, '8.72', '7.65 ± 0.88'],
  [17, 18.3121, 1.04, '17.0', '18.3 ± 1.0'],
  [18000, 21157.8, 6157.6, '18,000', '21,158 ± 6,158'],
  [0, 0.02, 0.0031, '0.0000', '0.0200 ± 0.0031'],
  [17, 17, null, '17.0', '17.0'],
])(
  "a class's areas have the decimals of its margin: %d, %d ± %d",
  (mappedHa, areaHa, areaHaMargin, ...cells) => {
    const [, row] = areaRows({ classes: [{ label: 'rye', mappedHa, areaHa, areaHaMargin, ...accuracies }] });

    expect(row).toEqual(['rye', ...cells, '100.0 ± 10.0', '-']);
  },
);
