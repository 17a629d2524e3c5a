// JSON.parse rounds what does not fit a double, such as a 64-bit id. These work on the text, and so keep each digit.

const tokens = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],:]|[^\s"{}[\],:]+/g;
const deepestIndent = 40;

export interface Piece {
  kind: "name" | "string" | "literal" | "punctuation";
  text: string;
}

/** A number that a double would spell differently becomes a string. */
export function parseExactly(text: string): unknown {
  const keep = (token: string) => (/^-?\d/.test(token) && String(Number(token)) !== token ? `"${token}"` : token);
  return JSON.parse(text.replace(tokens, keep));
}

/** The same tokens with new white space, or null if `text` is not JSON. */
export function indent(text: string): Piece[] | null {
  try {
    JSON.parse(text);
  } catch {
    return null;
  }
  const all = text.match(tokens) ?? [];
  const opens = (token?: string) => token === "{" || token === "[";
  const closes = (token?: string) => token === "}" || token === "]";
  let depth = 0;
  const line = () => `\n${"  ".repeat(Math.min(depth, deepestIndent))}`;
  return all.map((token, index): Piece => {
    const punctuation = (spaced: string): Piece => ({ kind: "punctuation", text: spaced });
    if (opens(token)) {
      depth += 1;
      return punctuation(closes(all[index + 1]) ? token : token + line());
    }
    if (closes(token)) {
      depth -= 1;
      return punctuation(opens(all[index - 1]) ? token : line() + token);
    }
    if (token === ",") return punctuation(token + line());
    if (token === ":") return punctuation(": ");
    if (!token.startsWith('"')) return { kind: "literal", text: token };
    return { kind: all[index + 1] === ":" ? "name" : "string", text: token };
  });
}
