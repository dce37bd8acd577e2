/** A page as the commands that its reader types, each with the output that the page shows for it. */
import { readPage } from './pages';

export const TUTORIAL = 'docs/tutorial.md';

export function stepsOf(name: string) {
  const { fences } = readPage(name);
  return fences.flatMap(({ info, content }, index) => {
    const next = fences[index + 1];
    return info === 'sh' ? [{ command: content.trim(), shown: next?.info === 'text' && next.content }] : [];
  });
}

/** `…` stands for any part of a line, and on a line of its own for any number of lines. */
export function patternOf(shown: string): RegExp {
  const escaped = shown.replace(/[.*+?^${}()|[\]\\]/g, '\\$&');
  return new RegExp(`^${escaped.replace(/^…\n/gm, '(?:.*\n)*?').replaceAll('…', '.*')}$`);
}
