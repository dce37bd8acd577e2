/**
 * Draws a log of any length in blocks of lines, and only those near the eye, at its ends, or under a selection.
 * A browser ties a selection to its nodes, so a block is never moved or reused. Preact does not promise that.
 */

const BLOCK_LINES = 40;
/** As in job-log.css. */
const LINE_PIXELS = 20;
/** Firefox shows no taller element. */
const MAX_PIXELS = 15_000_000;
/** Of a longer selection, the rest is drawn only where it is in sight. */
const MAX_SELECTED_BLOCKS = 25;

export interface Lines {
  readonly count: number;
  /** What stands before a line's text, such as its time, and the text. */
  readonly partsOf: (index: number) => readonly [label: string, text: string];
  /** About how many characters those have. */
  readonly lengthOf: (index: number) => number;
}

const span = (first: number, last: number): number[] =>
  Array.from({ length: Math.max(0, last - first + 1) }, (_, i) => first + i);

export class LogWindow {
  private lines: Lines = { count: 0, partsOf: () => ['', ''], lengthOf: () => 0 };
  private readonly drawn = new Map<number, HTMLElement>();
  /** Of each block: as measured once it has been drawn, and until then as its lines' lengths suggest. */
  private estimates: number[] = [];
  private readonly measured = new Map<number, number>();
  private columns = Infinity;
  /** The line at the top of the window stays there when heights above it turn out otherwise. */
  private place = { block: 0, offset: 0, top: 0 };
  private isAtEnd = true;

  /** Works on `box`, which scrolls, until the signal ends it. */
  constructor(
    private readonly box: HTMLElement,
    signal: AbortSignal,
  ) {
    const resizes = new ResizeObserver(() => this.show(this.lines));
    resizes.observe(box);
    signal.addEventListener('abort', () => resizes.disconnect());
    box.addEventListener('scroll', () => this.onScroll(), { signal });
    box.addEventListener('keydown', (event) => this.onKey(event), { signal });
    document.addEventListener('copy', (event) => this.onCopy(event), { signal });
  }

  /** Lines may have been added at the end, or their wrapping may have changed. */
  show(lines: Lines): void {
    const [columns, before] = [this.columnsNow(), this.heightOf(this.place.block)];
    const isRewrapped = columns !== this.columns;
    if (isRewrapped) this.measured.clear();
    const unchanged = isRewrapped ? 0 : Math.floor(this.lines.count / BLOCK_LINES);
    [this.lines, this.columns] = [lines, columns];
    const added = span(unchanged, this.lastBlock).map((block) => this.estimate(block));
    this.estimates = this.estimates.slice(0, unchanged).concat(added);
    if (isRewrapped && before > 0) this.place.offset *= (this.estimates[this.place.block] ?? 0) / before;

    // Text must not run away under whoever is selecting it.
    const isHeld = this.box.matches(':active') || this.selection()?.collapsed === false;
    const follows = this.isAtEnd && !isHeld;
    if (follows) this.place.block = this.lastBlock;
    this.draw();
    if (!follows) return;
    this.box.scrollTop = this.box.scrollHeight;
    this.onScroll();
  }

  private get lastBlock(): number {
    return Math.ceil(this.lines.count / BLOCK_LINES) - 1;
  }

  private indexesOf(block: number): number[] {
    return span(block * BLOCK_LINES, Math.min((block + 1) * BLOCK_LINES, this.lines.count) - 1);
  }

  private columnsNow(): number {
    const { whiteSpace, fontSize, paddingLeft } = getComputedStyle(this.box);
    if (whiteSpace === 'pre') return Infinity;
    // A letter of a monospaced font is about 0.6 em wide.
    const columns = (this.box.clientWidth - 2 * parseFloat(paddingLeft)) / (0.602 * parseFloat(fontSize));
    return Math.max(1, Math.floor(columns));
  }

  private estimate(block: number): number {
    const rowsOf = (index: number): number => Math.ceil(this.lines.lengthOf(index) / this.columns) || 1;
    return LINE_PIXELS * this.indexesOf(block).reduce((rows, index) => rows + rowsOf(index), 0);
  }

  private heightOf(block: number): number {
    const most = Math.floor(MAX_PIXELS / this.estimates.length);
    return this.measured.get(block) ?? Math.min(this.estimates[block] ?? 0, most);
  }

  private heightBetween(first: number, end: number): number {
    let pixels = 0;
    for (let block = first; block < end; block++) pixels += this.heightOf(block);
    return pixels;
  }

  private onScroll(): void {
    const { scrollTop, scrollHeight, clientHeight } = this.box;
    this.isAtEnd = scrollTop + clientHeight >= scrollHeight - LINE_PIXELS;
    let [block, offset] = [0, scrollTop];
    while (block < this.lastBlock && offset >= this.heightOf(block)) offset -= this.heightOf(block++);
    const hasMoved = block !== this.place.block;
    this.place = { block, offset, top: scrollTop };
    if (hasMoved) this.draw();
  }

  private wantedBlocks(): number[] {
    const { block } = this.place;
    const inSight = span(block - 1, block + Math.ceil(this.box.clientHeight / (BLOCK_LINES * LINE_PIXELS)));
    const range = this.selection();
    const touched = [...this.drawn].filter(([, node]) => range?.intersectsNode(node)).map(([one]) => one);
    const [first, last] = [Math.min(...touched), Math.max(...touched)];
    const selected = [...span(first, Math.min(last, first + MAX_SELECTED_BLOCKS)), last];
    return [...new Set([0, ...inSight, ...selected, this.lastBlock])]
      .filter((one) => one >= 0 && one <= this.lastBlock)
      .sort((a, b) => a - b);
  }

  private draw(): void {
    const wanted = this.wantedBlocks();
    for (const [block, node] of this.drawn) {
      if (wanted.includes(block)) continue;
      node.remove();
      this.drawn.delete(block);
    }
    let previous: { block: number; node?: HTMLElement } = { block: -1 };
    for (const block of wanted) {
      const node = this.drawn.get(block) ?? document.createElement('div');
      node.append(
        ...this.indexesOf(block)
          .slice(node.childElementCount)
          .map((index) => this.lineNode(index)),
      );
      node.style.marginTop = `${this.heightBetween(previous.block + 1, block)}px`;
      if (!this.drawn.has(block)) this.box.insertBefore(node, previous.node?.nextSibling ?? null);
      this.drawn.set(block, node);
      previous = { block, node };
    }
    for (const [block, node] of this.drawn) this.measured.set(block, node.offsetHeight);

    const top = this.heightBetween(0, this.place.block) + this.place.offset;
    if (Math.abs(top - this.place.top) >= 1) this.box.scrollTop = this.place.top = top;
  }

  private lineNode(index: number): HTMLElement {
    const [label, text] = this.lines.partsOf(index);
    const line = document.createElement('p');
    line.dataset.index = String(index);
    line.append(
      Object.assign(document.createElement('span'), { className: 'faint', textContent: label }),
      text,
    );
    return line;
  }

  private selection(): Range | undefined {
    const selection = getSelection();
    const range = selection?.rangeCount ? selection.getRangeAt(0) : undefined;
    return range?.intersectsNode(this.box) ? range : undefined;
  }

  /** "Select all" means the log, while that has the keyboard. */
  private onKey(event: KeyboardEvent): void {
    if (event.key !== 'a' || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    const [first, last] = [this.box.firstChild?.firstChild, this.box.lastChild?.lastChild];
    if (first && last) getSelection()?.setBaseAndExtent(first, 0, last, last.childNodes.length);
  }

  /** The browser would leave out the lines that are not drawn. */
  private onCopy(event: ClipboardEvent): void {
    const range = this.selection();
    if (!range || range.collapsed) return;
    const touched = Array.from(this.box.querySelectorAll('p')).filter((line) => range.intersectsNode(line));
    const [first, last] = [touched[0], touched.at(-1)];
    if (!first || !last) return;
    const selectedIn = (line: HTMLElement): string => {
      const part = range.cloneRange();
      if (!line.contains(range.startContainer)) part.setStart(line, 0);
      if (!line.contains(range.endContainer)) part.setEnd(line, line.childNodes.length);
      return part.toString();
    };
    const between = span(Number(first.dataset.index) + 1, Number(last.dataset.index) - 1);
    const rest =
      first === last ? [] : [...between.map((i) => this.lines.partsOf(i).join('')), selectedIn(last)];
    event.clipboardData?.setData('text/plain', [selectedIn(first), ...rest].join('\n'));
    event.preventDefault();
  }
}
