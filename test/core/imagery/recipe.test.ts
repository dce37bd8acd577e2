import { parse } from 'yaml';
import { redactSpec } from '../../../lib/core/api/view';
import { MemberNames, referencesOf } from '../../../lib/core/spec/references';
import { parseSpec } from '../../../lib/core/spec/spec';

const FILES = "files: ['s/{band}_{date}.tif']";
const API = 'stac: [https://catalogue.example/v1]';
const sample = (imagery: string) => parseSpec(parse(`sample: {at: [f.gpkg], imagery: {${imagery}}}`));
const predict = (fields: string) => parseSpec(parse(`predict:\n  model: m.cbm\n  ${fields}`));

test.each([
  ['dates: [2023-04-01, 2023-09-30]', { dates: ['2023-04-01', '2023-09-30'] }],
  ['dates: [20230401, 2023/9/30]', { dates: ['2023-04-01', '2023-09-30'] }],
  ["dates: ['2023-04-01T00:00:00Z', '2023-09-30 23:59:59']", { dates: ['2023-04-01', '2023-09-30'] }],
  ['dates: 2023-04-01/2023-09-30', { dates: ['2023-04-01', '2023-09-30'] }],
  ['dates: [2023-11, 2024-02]', { dates: ['2023-11-01', '2024-02-29'] }],
  ['dates: 2023', { dates: ['2023-01-01', '2023-12-31'] }],
  ['dates: 2023, every: p2w', { every: 'P14D' }],
  ['dates: 2023, every: 10 days', { every: 'P10D' }],
  ['dates: 2023, every: month', { every: 'P1M' }],
  ['bands: [10, 20], crs: 3035', { bands: ['10', '20'], crs: 'EPSG:3035' }],
  ['bands: red, mask: {band: CLM, keep: 0}', { bands: ['red'], mask: { band: 'CLM', keep: [0] } }],
  ["bands: [B8A, red], indices: {a: -B8A ** -0.5 / 1e-3, b: 'max(a, sqrt(abs(red)))^2'}", {}],
])('%s is read, and stays as it is when it is read again', (fields, expected) => {
  const spec = sample(`${FILES}, ${fields}`);

  expect(spec.sample.imagery).toMatchObject(expected);
  expect(parseSpec(spec)).toEqual(spec);
});

test.each([
  ['', 'sample.imagery: names no imagery'],
  [`${FILES}, dates: [01/04/2023, 2023-09-30]`, 'dates[0]: "01/04/2023" is no day of the calendar'],
  [`${FILES}, dates: [2023-04-01, 2023-09-31]`, 'dates[1]: "2023-09-31" is no day'],
  [`${FILES}, dates: [2023.04, 2023.10]`, 'is no day'],
  [`${FILES}, dates: [2023-09-30, 2023-04-01]`, 'dates: ends before it begins'],
  [`${FILES}, dates: {from: 2023}`, 'must be a day'],
  [`${FILES}, dates: [2021, 2022, 2023]`, 'must be the first and the last day'],
  [`${FILES}, every: P1M`, 'every: needs the first and the last day'],
  [`${FILES}, dates: 2023, every: P0D`, 'every: must be a number of months or of days'],
  [`${FILES}, dates: 2023, every: PT1M`, 'every: must be a number of months or of days'],
  ["files: ['{band}.tif'], dates: 2023, every: P1M", 'no pattern in "files" has {date}'],
  [`${API}, dates: 2023`, 'collection: is required with a STAC API'],
  [`${API}, collection: c`, 'dates: is required with a STAC API'],
  ['stac: [a.json, https://catalogue.example/v1]', 'stac[1]: is an API, and must be the only one'],
  [`${API}, ${FILES}`, 'give either "stac" or "files"'],
  ['collection: c', 'stac: is required with a collection'],
  ["files: ['{bands}.tif']", '"{bands}" is no placeholder (the nearest known one is "{band}")'],
  ["files: ['{band.tif']", '"{" is no placeholder'],
  ["files: ['*/../a.tif']", 'must not have ".."'],
  ["files: ['https://host.example/{date}.tif']", 'cannot be listed'],
  ["files: ['https://host.example/{band}.tif']", 'needs `bands`'],
  ["layers: {dem: '{date}.tif'}", 'layers.dem: is one band without a date'],
  ['layers: [dem.tif]', 'must give each raster a name'],
  ['layers: {dem: dem.tif}, bands: [red]', 'bands: goes with "stac" or "files"'],
  [`${FILES}, mask: scl`, 'mask: must be {band: NAME, keep: [VALUES]}'],
  [`${FILES}, mask: true`, 'leave it out'],
  [`${FILES}, mask: {band: scl}`, 'mask: needs `keep`'],
  [`${FILES}, mask: {band: scl, values: [4]}`, 'values'],
  [`${FILES}, mask: {band: qa, bits: [64]}`, "must be a bit's number"],
  [`${FILES}, bands: [red, red]`, '"red" stands twice'],
  [`${FILES}, bands: [red], indices: {red: red * 2}`, '"red" stands twice'],
  [`${FILES}, bands: [red], indices: {a: nir - red}`, 'indices.a: uses "nir", which is no band'],
  [`${FILES}, indices: {a: __import__("os")}`, 'calls "__import__", which is no known function'],
  ['layers: {t: terrain.tif}, indices: {a: t_slope * u_slope}', 'uses "u_slope", which is no band'],
  [`${FILES}, indices: {a: red.real}`, 'has "." where an operator should follow'],
  [`${FILES}, indices: {a: (nir - red}`, 'ends where ")" should follow'],
  [`${FILES}, indices: {a: red ** 0.3}`, 'no multiple of 0.5'],
  [`${FILES}, bands: [4, 8A], indices: {a: 8A - 4}`, 'has 4, which is both a number and a band'],
  [`${FILES}, indices: {a: 1 + 1}`, 'uses no band'],
  [`${FILES}, bands: [a, b, c, d, e, f], dates: 2023, every: P1D`, 'gives 2190 features'],
])('{%s} is refused', (fields, message) => {
  expect(() => sample(fields)).toThrow(message);
});

test.each([
  ['region: 4.9,52.1,5,52.2', { region: [4.9, 52.1, 5, 52.2] }],
  ['region: [179, -17, -179, -16]', { region: [179, -17, -179, -16] }],
  ['region: [area.gpkg]', { region: 'area.gpkg' }],
  ["colors: {1: '#FA0', maize: E6B800}", { colors: { 1: '#ffaa00', maize: '#e6b800' } }],
  ['imagery: {every: P1M}', { imagery: { every: 'P1M' } }],
])('a map takes %s', (fields, expected) => {
  expect(predict(fields).predict).toMatchObject(expected);
});

test.each([
  ['region: [500000, 5000000, 510000, 5010000]', 'For another coordinate system, give a file'],
  ['region: [5, 52, 4, 53]', 'its west (5) is not left of its east (4)'],
  ['region: [4, 53, 5, 52]', 'its south (53) is not below'],
  ['region: [4, 52, 5]', 'must be one file of polygons, or [west'],
  ['colors:\n    maize: #e6b800', 'colors.maize: is empty. In YAML, # starts a comment'],
  ['colors: {maize: yellow}', 'must be a colour in hex'],
  ['data: [a.csv]\n  region: a.gpkg', 'predict.region: is for maps'],
  ['rasters: [a.tif]\n  imagery: {dates: 2024}', 'give either "rasters" or "imagery"'],
  ['scale: 0.01', 'it is predict.imagery.scale'],
])('a map with %j is refused', (fields, message) => {
  expect(() => predict(fields)).toThrow(message);
});

test('no signature of a URL in a recipe or a region is shown', () => {
  const url = (name: string) => `https://host.example/${name}?sig=SECRET`;
  const imagery = { files: [url('{band}.tif')], layers: { dem: url('dem.tif') } };
  const specs = [
    { sample: { at: [url('f.gpkg')], imagery: { stac: [url('items.json')] } } },
    { predict: { model: 'job:m', region: url('a.gpkg'), imagery } },
  ];

  const shown = JSON.stringify(specs.map(parseSpec).map(redactSpec));

  expect(shown).not.toContain('SECRET');
  expect(shown.match(/\[hidden\]/g)).toHaveLength(5);
});

test.each([
  [
    { predict: { model: 'job:a' } },
    'predict.model: takes a model, and the sample job "a" makes samples.parquet',
  ],
  [{ predict: { model: 'm.cbm', rasters: ['job:a'] } }, 'predict.rasters[0]: takes a raster'],
])('%j cannot read the samples of job a', (document, message) => {
  const specs = [{ ...sample(FILES), name: 'a' }, parseSpec(document)];

  expect(() => MemberNames.of(specs).find(referencesOf(specs[1])[0], 1)).toThrow(message);
});

test('an index names a band in quotes where that is a number or no word', () => {
  const fields = `${FILES}, bands: [4, 8A, red-edge], indices: {a: (8A - "4") / "red-edge" * 4.0}`;

  expect(sample(fields).sample.imagery.indices).toEqual({ a: '(8A - "4") / "red-edge" * 4.0' });
});
