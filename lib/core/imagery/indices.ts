/** Checks that an index is arithmetic on known names. The trainer's composites/indices.py has the same grammar, and computes it. */
import { nearest, quote, refuse } from '../spec/refusal';

const MAX_CHARACTERS = 500;
const MAX_EXPONENT = 16;
/** With the number of arguments of each. */
const FUNCTIONS = new Map(Object.entries({ abs: 1, max: 2, min: 2, sqrt: 1 }));
const NUMBER = String.raw`(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?`;
const LETTER = String.raw`[\p{L}\p{N}_]`;
/** A name in double quotes may be a number, or hold any sign. */
const NAME = `${LETTER}+|"[^"]+"`;
const TOKEN = new RegExp(String.raw`${NUMBER}(?!${LETTER})|${NAME}|\*\*|\S`, 'gu');
const [isNumber, isName] = [NUMBER, NAME].map((one) => new RegExp(`^(?:${one})$`, 'u')) as [RegExp, RegExp];

const GRAMMAR = `An index has names, numbers, + - * / **, parentheses and ${[...FUNCTIONS.keys()].join(', ')}`;

class Reader {
  /** The bands, layers and indices that it uses. */
  readonly names: string[] = [];
  readonly numbers: string[] = [];
  private readonly tokens: string[];

  constructor(
    formula: string,
    private readonly field: string,
  ) {
    this.tokens = formula.match(TOKEN) ?? [];
    this.expression();
    if (this.tokens.length > 0) this.unexpected('an operator');
  }

  /** Which operator binds more tightly makes no formula right or wrong. */
  private expression(): void {
    this.operand();
    for (let operator; (operator = this.take('+', '-', '*', '/', '**', '^'));) {
      const exponent = ['**', '^'].includes(operator) ? Number(this.tokens[0]) : 0;
      if (exponent % 0.5 > 0 || exponent > MAX_EXPONENT)
        refuse(this.field, `has an exponent that is no multiple of 0.5 within ±${MAX_EXPONENT}`);
      this.operand();
    }
  }

  private operand(): void {
    while (this.take('+', '-'));
    if (this.take('(')) return this.arguments(1);
    const [token = ''] = this.tokens;
    if (!isNumber.test(token) && !isName.test(token)) this.unexpected('a name or a number');
    this.tokens.shift();
    if (isNumber.test(token)) return void this.numbers.push(token);
    if (!this.take('(')) return void this.names.push(token.replaceAll('"', ''));
    this.arguments(
      FUNCTIONS.get(token) ??
        refuse(this.field, `calls ${quote(token)}, which is no known function. ${GRAMMAR}`),
    );
  }

  private arguments(count: number): void {
    for (const end of [...','.repeat(count - 1), ')']) {
      this.expression();
      if (!this.take(end)) this.unexpected(quote(end));
    }
  }

  private take(...tokens: string[]): string | undefined {
    return tokens.includes(this.tokens[0] ?? '') ? this.tokens.shift() : undefined;
  }

  private unexpected(wanted: string): never {
    const [token] = this.tokens;
    // Between braces, YAML ends a value at its first comma.
    const hint =
      token === undefined && wanted === '","' ? 'In YAML, put a formula with a comma in quotes' : GRAMMAR;
    return refuse(
      this.field,
      `${token ? `has ${quote(token)}` : 'ends'} where ${wanted} should follow. ${hint}`,
    );
  }
}

/** Without `known`, only the imagery can tell which names there are. Throws a `Refusal`. */
export function checkIndex(
  formula: string,
  known: readonly string[] | undefined,
  layers: readonly string[],
  field: string,
): void {
  if (formula.length > MAX_CHARACTERS) refuse(field, `may have at most ${MAX_CHARACTERS} characters`);
  const { names, numbers } = new Reader(formula, field);
  const both = numbers.find((one) => known?.includes(one));
  if (both)
    refuse(
      field,
      `has ${both}, which is both a number and a band's name. Write "${both}", in double quotes, for the band, and ${both}.0 for the number`,
    );
  if (names.length === 0) refuse(field, 'uses no band. A name that is a number goes in double quotes');
  // A layer's file with several bands gives LAYER_BAND for each, and only the file knows which.
  const isOfLayer = (name: string): boolean => layers.some((layer) => name.startsWith(`${layer}_`));
  const unknown = known && names.find((one) => !known.includes(one) && !isOfLayer(one));
  if (unknown)
    refuse(
      field,
      `uses ${quote(unknown)}, which is no band, layer or earlier index${nearest(unknown, known)}. If it is a band, add it to \`bands\``,
    );
}
