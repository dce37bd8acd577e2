/** A shared container has one log. The runner puts a line before and after each job's part of it. */
import { SHARING } from '../deployment/container';

export function boundaryIn(line: string, mark: string): 'begin' | 'end' | undefined {
  if (!line.includes(mark)) return undefined;
  const has = (template: string): boolean => line.includes(template.replace('{mark}', mark));
  return has(SHARING.beginLine) ? 'begin' : has(SHARING.endLine) ? 'end' : undefined;
}

/** The end of a log, without what earlier jobs wrote. */
export function ownPart(tail: string, mark?: string): string {
  if (mark === undefined) return tail;
  const lines = tail.split('\n');
  return lines.slice(lines.findIndex((line) => boundaryIn(line, mark) === 'begin') + 1).join('\n');
}
