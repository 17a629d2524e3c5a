// A process, with its tokens and incidents.

import type { Box, Counts, Diagram, Edge, Passage, Shape } from "../api/processes";
import { compact, counted } from "../core/format";
import { type Child, tag, type Tree } from "../core/tree";
import { badge, buttons, card, empty } from "../parts/basics";
import {
  bodyEnding,
  extentOf,
  type Flow,
  flowsOf,
  flowsTaken,
  isActivity,
  isBand,
  isGateway,
  largestFirst,
  shapeIdOf,
} from "./flows";
import { edgeLabel, labelText, shapeLabel } from "./labels";
import { arrowheads, figure, iconOf, markersOf } from "./notation";
import { viewport, zoomButtons } from "./viewport";

export interface Overlay {
  counts: Map<string, Counts>;
  /** Where a count leads. */
  href?: (activity: string, of: keyof Counts) => string;
  onFollow?: () => void;
  chosen?: string;
  history?: Passage[];
}

/** What no overlay changes. */
interface Sketch {
  extent: Box;
  flows: Flow[];
  shapes: { shape: Shape; content: Child }[];
  edgeLabels: Child;
}

const margin = 28;
const sketches = new WeakMap<Diagram, Sketch>();

/** The name of an activity, or its id if it has none. */
export function nameOf(diagram: Diagram | undefined, activity: string): string {
  const shapeId = shapeIdOf(activity);
  const name = diagram?.shapes.find((shape) => shape.id === shapeId && shape.name.trim())?.name ?? shapeId;
  return shapeId === activity ? name : `${name} (as a whole)`;
}

/** The scope of a multi-instance activity counts only while nothing inside it does. */
function countAt({ id }: Shape, of: keyof Counts, { counts }: Overlay): { activity: string; number: number } {
  const activity = counts.get(id)?.[of] ? id : id + bodyEnding;
  return { activity, number: counts.get(activity)?.[of] ?? 0 };
}

function sketch(diagram: Diagram): Sketch {
  const flows = flowsOf(diagram);
  const connected = new Set(flows.flatMap(({ from, to }) => [from, to]));
  const shapes = diagram.shapes.toSorted(largestFirst).map((shape) => {
    const label = shapeLabel(shape, iconOf(shape) !== undefined, markersOf(shape).length > 0);
    const title = tag("title", {}, [shape.name, shape.id].filter(Boolean).join("\n"));
    return { shape, label, content: [title, figure(shape, connected.has(shape)), labelText(label)] };
  });
  const edgeLabels = diagram.edges.map(edgeLabel);
  const labels = [...shapes.map(({ label }) => label), ...edgeLabels];
  const protruding = labels.filter(({ lines, turned }) => lines.length > 0 && !turned);
  return { extent: extentOf(diagram, protruding, margin), flows, shapes, edgeLabels: edgeLabels.map(labelText) };
}

function line({ kind, points }: Edge, taken: boolean): Tree {
  const style = kind === "sequenceFlow" ? "flow" : kind === "messageFlow" ? "message" : "aside dotted";
  return tag("path", { class: `${style} ${taken ? "taken" : ""}`, d: `M${points.join("L")}` });
}

/** Tokens sit on the upper left corner, and incidents on the upper right. */
function mark(shape: Shape, of: keyof Counts, overlay: Overlay): Child {
  const { href } = overlay;
  const { activity, number } = countAt(shape, of, overlay);
  if (number === 0) return null;
  const [failed, text] = [of === "incidents", compact(number)];
  const shown = failed ? `! ${text}` : text;
  const width = Math.max(22, 10 + 8 * shown.length);
  const inward = (isActivity(shape) ? 20 : isGateway(shape) ? 18 : 10) - width / 2;
  const x = failed ? shape.x + shape.width - inward : shape.x + inward;
  const description = `${counted(number, failed ? "incident" : "token")} at ${shape.name.trim() || shape.id}`;
  const attributes = { key: `${of} ${shape.id}`, class: `mark ${failed ? "bad" : "busy"}`, "aria-label": description };
  return tag(
    href ? "a" : "g",
    { ...attributes, href: href?.(activity, of), role: !href && "img", onclick: overlay.onFollow },
    tag("title", {}, description),
    tag("rect", { x: x - width / 2, y: shape.y - 17, width, height: 22, rx: 11 }),
    tag("text", { x, y: shape.y - 1.7 }, shown),
  );
}

function drawing(diagram: Diagram, overlay: Overlay): Tree {
  const sketched = sketches.get(diagram) ?? sketch(diagram);
  sketches.set(diagram, sketched);
  const { chosen = "", history = [] } = overlay;
  const visited = new Set(history.map(({ activity }) => shapeIdOf(activity)));
  const taken = flowsTaken(sketched.flows, history);
  const styleOf = (shape: Shape) => {
    const has = (of: keyof Counts) => countAt(shape, of, overlay).number > 0;
    const standing = has("incidents") ? "held bad" : has("tokens") ? "held busy" : visited.has(shape.id) && "visited";
    return `shape ${standing || ""} ${shape.id === shapeIdOf(chosen) ? "chosen" : ""}`;
  };
  const layer = (behind: boolean) =>
    sketched.shapes
      .filter(({ shape }) => (isBand(shape) || (isActivity(shape) && shape.expanded)) === behind)
      .map(({ shape, content }) => tag("g", { key: shape.id, class: styleOf(shape) }, content));
  const leftToRight = diagram.shapes.toSorted((one, other) => one.x - other.x);
  return viewport(
    sketched.extent,
    arrowheads,
    layer(true),
    // Flows may share a stretch, where the one that was taken must lie on top.
    diagram.edges.filter((edge) => !taken.has(edge)).map((edge) => line(edge, false)),
    [...taken].map((edge) => line(edge, true)),
    layer(false),
    tag("g", { class: "captions" }, sketched.edgeLabels),
    leftToRight.flatMap((shape) => [mark(shape, "tokens", overlay), mark(shape, "incidents", overlay)]),
  );
}

export function diagramCard(diagram: Diagram, overlay: Overlay): Tree {
  if (diagram.shapes.length === 0) return card("Diagram", null, empty("This model has nothing to draw"));
  const legend = [overlay.history && badge("visited", "good"), badge("tokens", "busy"), badge("! incidents", "bad")];
  return card("Diagram", buttons(legend, zoomButtons()), drawing(diagram, overlay));
}
