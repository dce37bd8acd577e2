/** All that a view shows follows from its URL: `#/PATH?QUERY`. */
import { isGroupId } from '../core/records/ids';

export interface Route {
  readonly path: string[];
  readonly query: URLSearchParams;
}

type Changes = Record<string, string | undefined>;

export function currentRoute(): Route {
  const [, path = '', query] = /^#\/?([^?]*)(?:\?(.*))?$/s.exec(location.hash) ?? [];
  return { path: path.split('/').filter(Boolean), query: new URLSearchParams(query) };
}

export function link(path: readonly string[], query: Changes = {}): string {
  const given = Object.entries(query).filter((entry): entry is [string, string] => !!entry[1]);
  return `#/${path.join('/')}${given.length > 0 ? `?${new URLSearchParams(given).toString()}` : ''}`;
}

export const linkTo = (id: string, ...rest: string[]): string =>
  link([isGroupId(id) ? 'groups' : 'jobs', id, ...rest]);

export function go(href: string): void {
  location.hash = href;
}

/** To this view, with some of its settings changed. */
export function linkWith(changes: Changes): string {
  const { path, query } = currentRoute();
  return link(path, { ...Object.fromEntries(query), ...changes });
}

/** Changes the view's settings, without a step in the browser's history. */
export function setQuery(changes: Changes): void {
  location.replace(linkWith(changes));
}
