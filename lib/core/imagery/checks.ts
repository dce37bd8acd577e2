/** Refuses a recipe that could not run, whatever its imagery turns out to hold. */
import { quote, refuse, within } from '../spec/refusal';
import { countPeriods } from './dates';
import { checkIndex } from './indices';
import { checkPattern, isWebUrl } from './pattern';
import type { Imagery } from './schema';

export const MAX_FEATURES = 2000;
const DATES_EXAMPLE = 'as in `dates: [2023-04-01, 2023-09-30]`';

/** A URL with another path may be a static catalogue too, which only its reply can tell. */
const isApi = (location: string): boolean =>
  /^https?:\/\/[^/?]+(\/[^?]*\b(v\d[\d.]*|stac|stac-server|api))?(\/search)?\/?(\?|$)/i.test(location);

function checkSources({ stac, files, layers = {} }: Imagery): void {
  if (stac && files) refuse('', 'give either "stac" or "files". A raster without a date can go in "layers"');
  const api = stac?.findIndex(isApi) ?? -1;
  if (stac && stac.length > 1 && api >= 0)
    refuse(`stac[${api}]`, 'is an API, and must be the only one in the list');
  files?.forEach((pattern, i) => checkPattern(pattern, `files[${i}]`));
  for (const [name, pattern] of Object.entries(layers)) {
    if (/\{(band|date)\}/.test(pattern))
      refuse(`layers.${name}`, 'is one band without a date. A pattern with {band} or {date} goes in "files"');
    checkPattern(pattern, `layers.${name}`);
  }
}

function checkMask({ mask }: Imagery): void {
  if (mask && !mask.keep && !mask.bits)
    refuse('mask', 'needs `keep`, the values of clear pixels, or `bits`, the bits that mark the others');
}

function checkFeatures(
  { bands, layers = {}, indices = {}, dates, every }: Imagery,
  knowsNames: boolean,
): void {
  const names = [...(bands ?? []), ...Object.keys(layers)];
  for (const [name, formula] of Object.entries(indices)) {
    checkIndex(formula, knowsNames ? names : undefined, Object.keys(layers), `indices.${name}`);
    names.push(name);
  }
  const twice = names.find((name, i) => names.indexOf(name) < i);
  if (twice) refuse('', `${quote(twice)} stands twice among the bands, layers and indices`);
  const periods = dates && every ? countPeriods(dates, every) : 1;
  const features =
    ((bands?.length ?? 1) + Object.keys(indices).length) * periods + Object.keys(layers).length;
  if (features > MAX_FEATURES)
    refuse(
      periods > 1 ? 'every' : 'bands',
      `gives ${features} features or more in ${periods} periods, and at most ${MAX_FEATURES} are allowed. Take longer periods, fewer dates or fewer bands`,
    );
}

/** What a recipe needs where no model's recipe fills it in. */
function checkWhole(imagery: Imagery): void {
  const { stac, files, layers = {}, collection, dates, every, bands } = imagery;
  if (!stac && !files) {
    if (collection) refuse('stac', 'is required with a collection: the URL of a STAC API, or files of items');
    if (Object.keys(layers).length === 0) refuse('', 'names no imagery. Give "stac", "files" or "layers"');
    const idle = (['dates', 'every', 'bands', 'mask'] as const).find((key) => imagery[key]);
    if (idle) refuse(idle, 'goes with "stac" or "files". A layer is one band without a date');
  }
  if (every && !dates) refuse('every', `needs the first and the last day, ${DATES_EXAMPLE}`);
  if (stac?.some(isApi)) {
    if (!collection)
      refuse('collection', 'is required with a STAC API, as in `collection: sentinel-2-c1-l2a`');
    if (!dates) refuse('dates', `is required with a STAC API, ${DATES_EXAMPLE}`);
  }
  if (every && files?.every((pattern) => !pattern.includes('{date}')))
    refuse('every', 'needs dated scenes, and no pattern in "files" has {date}');
  const unlisted = bands ? -1 : (files?.findIndex((one) => isWebUrl(one) && one.includes('{band}')) ?? -1);
  if (unlisted >= 0)
    refuse(`files[${unlisted}]`, "needs `bands` for its {band}: a web server's files cannot be listed");
}

/** `field` is the block's path. One that `amends` a model's recipe has only what differs. Throws a `Refusal`. */
export function checkImagery(imagery: Imagery, field: string, { amends = false } = {}): void {
  within(field, () => {
    checkSources(imagery);
    if (!amends) checkWhole(imagery);
    checkMask(imagery);
    checkFeatures(imagery, !amends && (!!imagery.bands || !(imagery.stac ?? imagery.files)));
  });
}
