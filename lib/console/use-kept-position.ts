import { useEffect } from 'preact/hooks';

const LEAVING = ['click', 'scrollend'];
const TAKING_OVER = ['wheel', 'touchstart', 'pointerdown', 'keydown'];
/** After this, a page that changes its height is no longer loading. */
const SETTLING_MS = 5000;

/**
 * Returns to where a view was scrolled, after Back or a reload. The browser tries that at once, while the view is
 * still empty. So the position is set each time that the page grows, until the reader takes over.
 */
export function useKeptPosition(): void {
  useEffect(() => {
    const ended = new AbortController();
    const options = { capture: true, passive: true, signal: ended.signal };
    const view = (): string => location.hash.replace(/\?.*/s, '');
    const [own, { top = 0 }] = [view(), (history.state ?? {}) as { top?: number }];
    let isReturning = top > 0;
    const growth = new ResizeObserver(() => {
      if (!isReturning) return;
      scrollTo(0, top);
      if (scrollY >= top - 1) setTimeout(() => (isReturning = false), SETTLING_MS);
    });
    growth.observe(document.body);
    const keep = (): void => {
      if (!isReturning && view() === own) history.replaceState({ top: scrollY }, '');
    };
    for (const event of TAKING_OVER) addEventListener(event, () => (isReturning = false), options);
    for (const event of LEAVING) addEventListener(event, keep, options);
    return () => {
      ended.abort();
      growth.disconnect();
    };
  }, []);
}
