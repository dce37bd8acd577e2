import { LineCounter, parseDocument, type Scalar, visit } from 'yaml';
import { UsageError } from '../support/failure';

/** Whether JSON, which carries the spec from here on, would turn this into another value. */
const isLossy = ({ value, source = '' }: Scalar): boolean =>
  typeof value === 'number' &&
  (!Number.isFinite(value) || (/^[-+]?\d+$/.test(source) && !Number.isSafeInteger(value)));

/** Parses YAML, and so JSON too. A key that stands twice is an error in both. */
export function parseYaml(text: string, name: string): unknown {
  const lineCounter = new LineCounter();
  const fail = (offset: number, message: string): never => {
    const { line, col } = lineCounter.linePos(offset);
    throw new UsageError(`${name}: line ${line}, column ${col}: ${message}.`);
  };

  const document = parseDocument(text, { lineCounter, merge: true, prettyErrors: false, logLevel: 'error' });
  const [error] = [...document.errors, ...document.warnings];
  if (error?.code === 'MULTIPLE_DOCS')
    fail(error.pos[0], 'a second document starts here. For several jobs, list them under "jobs"');
  if (error && /^\s*\/[/*]/m.test(text)) fail(error.pos[0], `${error.message}. Comments start with #`);
  if (error) fail(error.pos[0], error.message);
  visit(document, {
    Scalar(_, node) {
      if (isLossy(node)) fail(node.range?.[0] ?? 0, `the number ${node.source} cannot be kept exactly`);
    },
  });

  try {
    return document.toJS();
  } catch (cause) {
    // An alias without an anchor, or too many aliases.
    throw new UsageError(`${name}: ${cause instanceof Error ? cause.message : String(cause)}.`);
  }
}
