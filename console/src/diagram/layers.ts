// Puts a graph into columns, so that its edges lead from left to right.

import type { Topology } from "../api/status";

export interface Place {
  /** None for a point at which an edge crosses a column. */
  id?: string;
  column: number;
  row: number;
  before: Place[];
  after: Place[];
}

export interface Path {
  from: string;
  to: string;
  /** From left to right, one in each column. */
  places: Place[];
  /** It closes a cycle, and so flows from right to left. */
  backward: boolean;
}

/** Each node comes before those that it leads to, except where an edge closes a cycle. */
function inFlowOrder({ nodes, edges }: Topology): string[] {
  const finished: string[] = [];
  const seen = new Set<string>();
  const visit = (id: string) => {
    if (seen.has(id)) return;
    seen.add(id);
    for (const edge of edges) if (edge.from === id) visit(edge.to);
    finished.push(id);
  };
  const sources = nodes.filter(({ id }) => !edges.some((edge) => edge.to === id));
  for (const { id } of [...sources, ...nodes]) visit(id);
  return finished.reverse();
}

function join(left: Place, right: Place): void {
  left.after.push(right);
  right.before.push(left);
}

export function layer(topology: Topology): { places: Place[]; paths: Path[] } {
  const order = inFlowOrder(topology);
  const place = (column: number, id?: string): Place => ({ id, column, row: 0, before: [], after: [] });
  const nodes = new Map(topology.nodes.map(({ id }) => [id, place(0, id)]));
  const spans = topology.edges.flatMap(({ from, to }) => {
    const backward = order.indexOf(from) > order.indexOf(to);
    const [left, right] = (backward ? [to, from] : [from, to]).map((id) => nodes.get(id));
    return left && right && left !== right ? [{ from, to, backward, left, right }] : [];
  });
  for (const id of order) {
    for (const { left, right } of spans) if (left.id === id) right.column = Math.max(right.column, left.column + 1);
  }
  // A short branch moves up to what it feeds.
  for (const id of order.toReversed()) {
    const leaving = spans.filter(({ left }) => left.id === id);
    for (const { left } of leaving) left.column = Math.min(...leaving.map(({ right }) => right.column)) - 1;
  }
  const paths = spans.map(({ left, right, ...edge }) => {
    const crossings = Array.from({ length: right.column - left.column - 1 }, (_, index) =>
      place(left.column + index + 1),
    );
    const places = [left, ...crossings, right];
    places.reduce((previous, next) => {
      join(previous, next);
      return next;
    });
    return { ...edge, places };
  });
  return { places: [...new Set([...nodes.values(), ...paths.flatMap((path) => path.places)])], paths };
}
