/** What the manual names exists, and what the CLI has is in the manual. */
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { parse } from 'yaml';
import { declareProgram } from '../../lib/cli/program';
import { CatherdClient } from '../../lib/client';
import { KIND_NAMES } from '../../lib/core/kinds';
import { expandGrid, parseGroupRequest } from '../../lib/core/spec/group-request';
import { parseSpec } from '../../lib/core/spec/spec';
import { commandsOf, pages, readPage, ROOT, scripts, slug, specsOf } from './pages';
import { patternOf, TUTORIAL } from './transcript';

const program = declareProgram({} as any, () => undefined);
const flagsOf = (command) => command.options.flatMap(({ short, long }) => [short, long]).filter(Boolean);

/** The commands and flags in a line that the CLI does not have. */
function unknownIn(line: string): string[] {
  const [, call] = /(?:^|\| |\$\(|&& )catherd ([^)&>;]*?)(?: \| |[)&>;]|$)/.exec(line) ?? [];
  const words = call?.split(' ').filter(Boolean) ?? [];
  let command = program;
  while (command.commands.length > 0 && /^[a-z|]+$/.test(words[0] ?? '')) {
    const names = words.shift().split('|');
    const unknown = names.filter((name) => !command.commands.some((one) => one.name() === name));
    if (unknown.length > 0) return unknown;
    command = command.commands.find((one) => one.name() === names[0]);
  }
  const flags = words.flatMap((word) => /^\[?(--?[a-z][\w-]*)/.exec(word)?.[1] ?? []);
  return flags.filter((flag) => ![...flagsOf(command), '--help'].includes(flag));
}

/** Throws unless this is a group, a spec, or a part that a spec could have. */
function validate(document) {
  if (document.jobs || document.base || document.source) {
    const { jobs = [], base, grid } = parseGroupRequest(document);
    return [...jobs, ...(grid ? expandGrid(base, grid) : [])].forEach(parseSpec);
  }
  const { train, command } = document;
  const work = command ? { command: { argv: ['x'], ...command } } : { train: { data: ['x'], ...train } };
  parseSpec(
    KIND_NAMES.some((key) => key in document && !(key in work)) ? document : { ...document, ...work },
  );
}

test('the checks notice what is wrong', () => {
  const lines = [
    'catherd rum x',
    'id=$(catherd run x --fast)',
    'x | catherd token create|drop',
    'catherd logs [-f]',
  ];
  expect(lines.map(unknownIn)).toEqual([['rum'], ['--fast'], ['drop'], []]);
  expect(() => validate({ limits: { stallMinutes: 1 } })).toThrow('stallSeconds');
  const outputs = ['a 1\nb\nc 2\n', 'a 1\nc 2\n', 'a 1\nc 25\n', 'c 2\na 1\n', 'a 1\n'];
  expect(outputs.filter((output) => patternOf('a …\n…\nc 2\n').test(output))).toEqual(outputs.slice(0, 2));
});

describe.each(pages)('$name', (page) => {
  const lines = [...page.blocks('sh', 'bash', 'console'), ...page.spans].flatMap(commandsOf);

  test('names only commands, flags and scripts that exist', () => {
    const named = lines.flatMap((line) => /^npm run (?:-s )?([a-z][\w:-]*)/.exec(line)?.[1] ?? []);
    expect([...lines.flatMap(unknownIn), ...named.filter((script) => !(script in scripts))]).toEqual([]);
  });

  test('has only valid specs', () => {
    for (const spec of specsOf(page)) expect(() => validate(spec)).not.toThrow();
  });

  test('has links and example paths that resolve', () => {
    const isBroken = (link: string) => {
      const [file, anchor] = decodeURI(link).split('#');
      const target = file ? path.join(path.dirname(page.name), file) : page.name;
      if (!existsSync(path.join(ROOT, target))) return true;
      return anchor !== undefined && target.endsWith('.md') && !readPage(target).anchors.includes(anchor);
    };
    const examples = lines.flatMap((line) => line.match(/(?<![\w/])examples\/[\w./-]*/g) ?? []);
    expect([
      ...page.links.filter((link) => !/^[a-z]+:/.test(link)).filter(isBroken),
      ...examples.filter((file) => !existsSync(path.join(ROOT, file))),
    ]).toEqual([]);
  });
});

/** Those that a cell names, or else those that begin the rows of the section that it links to. */
function flagsIn(cell: string, page: string): string[] {
  const [, anchor] = /\(#(.*?)\)/.exec(cell) ?? [];
  if (!anchor) return cell.match(/-[\w-]+/g) ?? [];
  const section = page.split(/^#+ /m).find((one) => slug(one.split('\n')[0]) === anchor);
  return section.match(/(?<=^\| `)--[\w-]+/gm) ?? [];
}

test('docs/cli.md has each command with exactly its flags, and each method of the client', () => {
  const text = readFileSync(path.join(ROOT, 'docs/cli.md'), 'utf8');
  const common = ['--url', '--stack', '--local', '--state', '--secrets', '--json'];
  for (const command of program.commands) {
    const row = text.split('\n').find((line) => new RegExp(`^\\| \`${command.name()}\\b`).test(line));
    const documented = flagsIn(row.split(' | ').at(-1), text);
    const own = flagsOf(command).filter((flag) => !common.includes(flag));
    expect([command.name(), ...documented.sort()]).toEqual([command.name(), ...own.sort()]);
  }
  const methods = [CatherdClient, Object.getPrototypeOf(CatherdClient)]
    .flatMap((type) => Object.getOwnPropertyNames(type.prototype))
    .filter((name) => name !== 'constructor');
  expect(readPage('docs/cli.md').spans).toEqual(expect.arrayContaining([...methods, ...common]));
});

test('the README and the tutorial show the spec that made their picture', () => {
  const example = parse(readFileSync(path.join(ROOT, 'examples/fields/map.yaml'), 'utf8'));
  expect(specsOf(readPage('README.md'))).toEqual([example]);
  expect(specsOf(readPage(TUTORIAL))).toEqual([{ sample: example.jobs[0].sample }]);
});

const examples = readdirSync(path.join(ROOT, 'examples'), { recursive: true, encoding: 'utf8' });
test.each(examples.filter((name) => name.endsWith('.yaml')))('examples/%s is valid', (name) => {
  expect(() => validate(parse(readFileSync(path.join(ROOT, 'examples', name), 'utf8')))).not.toThrow();
});
