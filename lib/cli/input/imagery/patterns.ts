/** The rasters of this machine that a recipe's `files` or `layers` name. Under an upload's prefix, the pattern finds the same. */
import { readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { type Match, matcherOf, splitPattern } from '../../../core/imagery/pattern';
import { KNOWN_MASKS } from '../../../core/imagery/schema';
import type { ImagerySource } from '../../../core/kinds/kind';
import { DATA_FILES } from '../../../core/spec/data-files';
import { quote, refuse } from '../../../core/spec/refusal';
import { count } from '../../../display/format';
import { fileAt, isPart, reading, sideFileFinder, walk } from '../disk';
import { choose, filesOf, inLots, type Parcel, type Scene } from './parcels';

export const MAX_PATHS = 100_000;
const MAX_SHOWN = 4;

export interface Pattern {
  readonly folder: string;
  readonly rest: string;
}

export const RASTER_NAME = /\.(tiff?|jp2)$/i;
const isRaster = (path: string): boolean => RASTER_NAME.test(path);
const SIDE_ENDINGS = [...Object.values(DATA_FILES.sideFiles).flat(), ...DATA_FILES.otherSideFiles];
const isSideFile = (path: string): boolean => SIDE_ENDINGS.some((end) => path.toLowerCase().endsWith(end));

const some = (names: readonly string[]): string =>
  names.slice(0, MAX_SHOWN).map(quote).join(', ') +
  (names.length > MAX_SHOWN ? ` and ${count(names.length - MAX_SHOWN)} more` : '');

/** The files that `parts`, the names in a pattern, may match. Only the folders that lead to them are listed. */
function* candidates(
  folder: string,
  parts: readonly string[],
  above: readonly string[] = [],
): Generator<string> {
  const [part = '', ...below] = parts;
  const isDeep = part === '**' && below.length > 0;
  const real = realpathSync(folder);
  // A link may lead back to a folder that it lies in.
  if (isDeep && above.includes(real)) return;
  if (isDeep) yield* candidates(folder, below, above);
  const matches = matcherOf(part.replace(/\{\w+\}/g, '*').replace(/\*+/g, '*'));
  for (const name of readdirSync(folder).sort()) {
    if (name.startsWith('.') || (below.length > 0 && !matches(name))) continue;
    // A broken link is kept, so that the scene does not become a silent gap.
    const isFolder = statSync(join(folder, name), { throwIfNoEntry: false })?.isDirectory();
    if (!isFolder && below.length === 0) yield name;
    if (!isFolder || below.length === 0) continue;
    for (const path of candidates(join(folder, name), isDeep ? parts : below, [...above, real]))
      yield `${name}/${path}`;
  }
}

function rastersNear({ folder, rest }: Pattern, field: string): string[] {
  const namesEnding = /\.\w+$/.test(rest);
  const paths = new Set<string>();
  reading(folder, field, () => {
    for (const path of candidates(folder, rest.split('/'))) {
      if (isRaster(path) || (namesEnding && !isSideFile(path))) paths.add(path);
      if (paths.size > MAX_PATHS)
        refuse(field, `${folder} has more than ${count(MAX_PATHS)} files. Narrow the pattern`);
    }
  });
  return [...paths];
}

function matchesAmong(
  paths: string[],
  rest: string,
  bands?: readonly string[],
): (Match & { path: string })[] {
  const matches = matcherOf(rest, rest.includes('{band}') ? bands : undefined);
  return paths.flatMap((path) => {
    const match = matches(path);
    return match ? [{ ...match, path }] : [];
  });
}

/** A band that no file is named after may lie in one with several, or under another spelling. Then all go. */
function matchesFor(paths: string[], rest: string, bands?: readonly string[]): (Match & { path: string })[] {
  const named = matchesAmong(paths, rest, bands);
  const found = new Set(named.map(({ band }) => band));
  const spellingsOf = (band: string): string[] => (KNOWN_MASKS.includes(band) ? KNOWN_MASKS : [band]);
  const lacksOne = bands?.some((band) => !spellingsOf(band).some((name) => found.has(name)));
  return lacksOne ? matchesAmong(paths, rest) : named;
}

function refuseNoMatch({ folder, rest }: Pattern, near: string[], field: string): never {
  const rasters = near.filter(isRaster);
  const hint = `${rasters.length > 0 ? `. Near it are ${some(rasters)}` : ''}. Capitals count, and {date} stands for 2023-04-01 or 20230401`;
  return refuse(field, `no file matches ${join(folder, rest)}${hint}`, 'INPUT_UNREACHABLE');
}

/** By day, and with their side files. */
function scenesOf(folder: string, matches: (Match & { path: string })[], field: string): Scene[] {
  const sideFilesOf = sideFileFinder(field);
  const scenes = new Map<string, Scene>();
  for (const { path, day, scene } of matches) {
    const file = fileAt(join(folder, path), path, field);
    scenes.set(scene, { day, files: [...(scenes.get(scene)?.files ?? []), file, ...sideFilesOf(file)] });
  }
  return [...scenes.values()].sort((a, b) => (a.day ?? '').localeCompare(b.day ?? ''));
}

/** One raster, or a folder of them. */
function parcelsOfPath(path: string, under: string, field: string): Parcel[] {
  const name = under + basename(path);
  const found = reading(path, field, () => [...walk(path, name, isPart)]);
  const isFolder = found[0]?.[0] !== path;
  const sideFilesOf = sideFileFinder(field);
  const scenes = found
    .filter(([one]) => !isFolder || isRaster(one))
    .map(([one, itsName]) => fileAt(one, itsName, field))
    .map((file) => ({ files: [file, ...sideFilesOf(file)] }));
  if (scenes.length === 0) refuse(field, `${path} has no GeoTIFF or JPEG 2000 file`, 'INPUT_UNREACHABLE');
  return inLots(scenes, field).map((lot) => ({
    files: filesOf(lot, ''),
    name: isFolder ? `${name}/` : name,
  }));
}

function parcelsOfMatches(
  pattern: Pattern,
  under: string,
  { bands, dates }: ImagerySource,
  field: string,
): Parcel[] {
  const near = rastersNear(pattern, field);
  const scenes = scenesOf(pattern.folder, matchesFor(near, pattern.rest, bands), field);
  if (scenes.length === 0) refuseNoMatch(pattern, near, field);
  const { isChosen, folder } = choose(scenes, dates);
  // A pattern must match something, also where only the recipe's other patterns have scenes on its dates.
  const chosen = scenes.some(isChosen) ? scenes.filter(isChosen) : scenes.slice(0, 1);
  return inLots(chosen, field).map((lot) => ({
    files: filesOf(lot, folder + under),
    name: folder + under + pattern.rest,
  }));
}

/** `location` is as the spec has it, and `place` where that is. Throws a `Refusal`. */
export function parcelsOfPattern(
  location: string,
  place: Pattern | string,
  source: ImagerySource,
  field: string,
): Parcel[] {
  // The names of its folders go along, since they may tell a band or a product's version.
  const folders = splitPattern(location.replaceAll('\\', '/')).folder.split('/');
  const under = folders.flatMap((name) => (/^(\.*|~|\w+:)$/.test(name) ? [] : `${name}/`)).join('');
  const parcels =
    typeof place === 'string'
      ? parcelsOfPath(place, under, field)
      : parcelsOfMatches(place, under, source, field);
  if (source.role === 'layer' && parcels.length > 1)
    refuse(field, 'has more files than one upload takes: merge them, or copy them to S3');
  return parcels;
}
