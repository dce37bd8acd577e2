/** The manual's pages, taken apart. */
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import MarkdownIt from 'markdown-it';
import { parse } from 'yaml';

export const ROOT = path.join(__dirname, '../..');

/** As GitHub makes an anchor of a heading. */
export const slug = (heading: string) =>
  heading
    .toLowerCase()
    .replace(/[^\p{L}\p{N}_ -]/gu, '')
    .replaceAll(' ', '-');

export function readPage(name: string) {
  const tokens = new MarkdownIt().parse(readFileSync(path.join(ROOT, name), 'utf8'), {});
  const inline = tokens.flatMap(({ children }) => children ?? []);
  const textOf = ({ children }) => children.map(({ content }) => content).join('');
  return {
    name,
    fences: tokens.filter(({ type }) => type === 'fence'),
    blocks: (...languages) =>
      tokens
        .filter(({ type, info }) => type === 'fence' && languages.includes(info))
        .map(({ content }) => content),
    spans: inline.filter(({ type }) => type === 'code_inline').map(({ content }) => content),
    links: inline.flatMap((token) => token.attrGet('href') ?? token.attrGet('src') ?? []),
    anchors: tokens
      .filter((_, i) => tokens[i - 1]?.type === 'heading_open')
      .map((token) => slug(textOf(token))),
  };
}

export const pages = ['README.md', ...readdirSync(path.join(ROOT, 'docs')).map((name) => `docs/${name}`)]
  .filter((name) => name.endsWith('.md') && existsSync(path.join(ROOT, name)))
  .map(readPage);

export const { scripts } = JSON.parse(readFileSync(path.join(ROOT, 'package.json'), 'utf8'));

/** A shell block's commands, without comments, and with each way to call the CLI written as `catherd`. */
export const commandsOf = (block: string): string[] =>
  block
    .replace(/\\\n\s*/g, '')
    .split('\n')
    .map((line) =>
      line
        .replace(/^\$ |(^|\s+)#.*/g, '')
        .replace(/^npm start$/, scripts.start)
        .replace(/npm run (-s )?catherd --|npx catherd/, 'catherd')
        .trim(),
    )
    .filter(Boolean);

const SPEC_KEYS = [
  'train',
  'sample',
  'predict',
  'assess',
  'command',
  'resources',
  'requires',
  'limits',
  'jobs',
  'base',
  'source',
];

/** Every YAML block is a spec, or part of one. A JSON block is if it has a spec's keys. */
export function specsOf(page) {
  const json = page.blocks('json').map((text) => parse(text));
  return [
    ...page.blocks('yaml', 'yml').map((text) => parse(text)),
    ...json.filter(
      (document) => Object.keys(document).some((key) => SPEC_KEYS.includes(key)) && !document.id,
    ),
  ];
}
