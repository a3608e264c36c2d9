import { isAlias, isCollection, isNode, isPair, isScalar, Lexer, Parser } from 'yaml';

// The operator reads the YAML of every model on one thread, so what a file may cost is settled before it is built.

const MAX_TOKENS = 200_000;
const MAX_DEPTH = 100;
const MAX_DOCUMENTS = 100;
/** The library looks through all of them for each alias. */
const MAX_MARKS = 2000;
const MAX_EXPANDED_BYTES = 4 * 1024 * 1024;
/** What a value counts for, beside its text. */
const NODE_BYTES = 32;

const TOO_DEEP = `it is nested more than ${MAX_DEPTH} levels deep`;

/** Throws if parsing `text` would take too much time, memory or stack. */
export function checkSyntaxSize(text: string): void {
  const parser = new Parser();
  let [tokens, documents] = [0, 1];
  for (const lexeme of new Lexer().lex(text)) {
    for (const { type } of parser.next(lexeme)) if (type === 'document') documents++;
    if (++tokens > MAX_TOKENS) throw new Error(`it has more than ${MAX_TOKENS} words, spaces and signs`);
    if (documents > MAX_DOCUMENTS) throw new Error(`it has more than ${MAX_DOCUMENTS} documents`);
    // The stack also holds the document and the scalar in hand.
    if (parser.stack.length > MAX_DEPTH + 2) throw new Error(TOO_DEEP);
  }
}

interface Extent {
  bytes: number;
  depth: number;
}

/** Throws if a document's `contents` would be too large or deep with every alias written out. */
export function checkExpansion(contents: unknown): void {
  const anchors = new Map<string, Extent | 'open'>();
  let marks = 0;
  const countMark = (): void => {
    if (++marks > MAX_MARKS) throw new Error(`it has more than ${MAX_MARKS} anchors and aliases`);
  };
  const measure = (node: unknown): Extent => {
    if (isAlias(node)) {
      countMark();
      const target = anchors.get(node.source);
      if (target === 'open') throw new Error(`the alias *${node.source} is inside its own anchor`);
      return target ?? { bytes: 0, depth: 0 };
    }
    const anchor = isNode(node) ? node.anchor : undefined;
    if (anchor) countMark();
    if (anchor) anchors.set(anchor, 'open');
    const extent = {
      bytes: isPair(node) ? 0 : NODE_BYTES + (isScalar(node) ? (node.source?.length ?? 0) : 0),
      depth: 0,
    };
    for (const { bytes, depth } of childrenOf(node).map(measure)) {
      extent.bytes += bytes;
      extent.depth = Math.max(extent.depth, depth + (isPair(node) ? 0 : 1));
    }
    if (extent.bytes > MAX_EXPANDED_BYTES) throw new Error('with its aliases written out, it is larger than 4 MiB');
    if (extent.depth > MAX_DEPTH) throw new Error(TOO_DEEP);
    // If an inner node has taken the same name, later aliases mean that one.
    if (anchor && anchors.get(anchor) === 'open') anchors.set(anchor, extent);
    return extent;
  };
  measure(contents);
}

function childrenOf(node: unknown): unknown[] {
  if (isPair(node)) return [node.key, node.value];
  return isCollection(node) ? node.items : [];
}
