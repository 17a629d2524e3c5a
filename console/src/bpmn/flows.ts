// What a diagram says of its structure, which is all in its geometry.

import type { Box, Diagram, Edge, Passage, Point, Shape } from "../api/processes";

export interface Flow {
  edge: Edge;
  from?: Shape;
  to?: Shape;
}

const slack = 4;

/** A multi-instance activity runs inside a scope, whose id is its own with this ending. */
export const bodyEnding = "#multiInstanceBody";
export const shapeIdOf = (activity: string) => activity.replace(bodyEnding, "");

export const isEvent = ({ kind }: Shape) => kind.endsWith("Event");
export const isGateway = ({ kind }: Shape) => kind.endsWith("Gateway");
export const isScope = ({ kind }: Shape) => /subProcess$|^transaction$/i.test(kind);
export const isActivity = (shape: Shape) => /task$|^callActivity$/i.test(shape.kind) || isScope(shape);
export const isBand = ({ kind }: Shape) => kind === "participant" || kind === "lane";
export const middleOf = ({ x, y, width, height }: Box): Point => [x + width / 2, y + height / 2];
export const largestFirst = (one: Box, other: Box) => other.width * other.height - one.width * one.height;

export function flowsOf({ shapes, edges }: Diagram): Flow[] {
  const nodes = shapes.filter((shape) => isEvent(shape) || isGateway(shape) || isActivity(shape)).sort(largestFirst);
  const smallestAt = ([x, y]: Point = [NaN, NaN]) =>
    nodes.findLast((node) => {
      const [middleX, middleY] = middleOf(node);
      return Math.abs(x - middleX) <= node.width / 2 + slack && Math.abs(y - middleY) <= node.height / 2 + slack;
    });
  return edges
    .filter(({ kind }) => kind === "sequenceFlow")
    .map((edge) => ({ edge, from: smallestAt(edge.points[0]), to: smallestAt(edge.points.at(-1)) }));
}

/**
 * A history has no flows. One was taken if its source has ended and had no choice, or if its source was the last to
 * end of all those that lead to its target when that started.
 */
export function flowsTaken(flows: Flow[], history: Passage[]): Set<Edge> {
  const taken = new Set<Edge>();
  const endedAt = new Map<string | undefined, number>();
  const lastEnd = ({ from }: Flow) => endedAt.get(from?.id) ?? -1;
  history.forEach(({ activity, type, event }, index) => {
    // The event that wins cancels its gateway.
    if (event === "end" || (event === "cancel" && type === "eventBasedGateway"))
      endedAt.set(shapeIdOf(activity), index);
    if (event !== "start") return;
    const entering = flows.filter((flow) => flow.to?.id === shapeIdOf(activity) && lastEnd(flow) >= 0);
    const [latest] = entering.sort((one, other) => lastEnd(other) - lastEnd(one));
    if (latest) taken.add(latest.edge);
  });
  const started = new Set(history.map(({ activity }) => shapeIdOf(activity)));
  for (const flow of flows) {
    const forced = flow.from?.kind === "parallelGateway" || flows.filter(({ from }) => from === flow.from).length === 1;
    if (forced && lastEnd(flow) >= 0 && flow.to && started.has(flow.to.id)) taken.add(flow.edge);
  }
  return taken;
}

export function extentOf({ shapes, edges }: Diagram, labels: Box[], margin: number): Box {
  const corners = [...shapes, ...labels].flatMap(({ x, y, width, height }): Point[] => [
    [x, y],
    [x + width, y + height],
  ]);
  let [left, top, right, bottom] = [Infinity, Infinity, -Infinity, -Infinity];
  for (const [x, y] of [...corners, ...edges.flatMap(({ points }) => points)]) {
    [left, top, right, bottom] = [Math.min(left, x), Math.min(top, y), Math.max(right, x), Math.max(bottom, y)];
  }
  return { x: left - margin, y: top - margin, width: right - left + 2 * margin, height: bottom - top + 2 * margin };
}
