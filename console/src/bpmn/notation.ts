// BPMN's outlines and symbols. Each symbol is a path around the origin.

import type { Point, Shape } from "../api/processes";
import { named } from "../api/status";
import { type Child, tag, type Tree } from "../core/tree";
import { isActivity, isBand, isEvent, isGateway, isScope, middleOf } from "./flows";
import { bandHeading } from "./labels";

const ring = (radius: number, y = 0) =>
  `M${-radius} ${y}a${radius} ${radius} 0 1 0 ${2 * radius} 0a${radius} ${radius} 0 1 0 ${-2 * radius} 0z`;
const envelope = "M-9-6h18v12h-18zM-9-6l9 7 9-7";
const pentagon = "M0-7l6.7 4.8-2.6 7.9h-8.2l-2.6-7.9z";

const eventSymbols: Record<string, string> = {
  message: envelope,
  timer: `${ring(10.5)}M2-7L0 0h5M0-10.5v2M0 10.5v-2M-10.5 0h2M10.5 0h-2`,
  error: "M-8 9l4.5-17L3 1l5-10-4.5 17L-3 0z",
  terminate: ring(11),
  signal: "M0-10l9 16h-18z",
  escalation: "M0-10l7 18-7-7-7 7z",
  conditional: "M-7-8h14v16h-14zM-4-4h8M-4 0h8M-4 4h8",
  link: "M-8-3h9v-5l8 8-8 8v-5h-9z",
  compensate: "M-10 0l8-6v12zM-2 0l8-6v12z",
};

const gatewaySymbols: Record<string, string> = {
  exclusiveGateway: "M-7.5-7.5l15 15M7.5-7.5l-15 15",
  parallelGateway: "M-11 0h22M0-11v22",
  inclusiveGateway: ring(10),
  eventBasedGateway: ring(14) + ring(11) + pentagon,
};

const cog = Array.from({ length: 32 }, (_, corner) => {
  const [radius, angle] = [corner % 4 < 2 ? 9 : 6.5, (corner * Math.PI) / 16];
  return `${(radius * Math.cos(angle)).toFixed(1)} ${(radius * Math.sin(angle)).toFixed(1)}`;
});

const taskIcons: Record<string, string> = {
  serviceTask: `M${cog.join("L")}z${ring(2.8)}`,
  sendTask: envelope,
  receiveTask: envelope,
  userTask: `${ring(4, -4.5)}M-8 9V6q0-5 8-5t8 5v3z`,
  manualTask: "M-9-1l5-6h5l-2 3h10v3.3h-1v3.3h-1v3.4h-12q-4 0-4-3zM1-.7h7M1 2.6h6",
  scriptTask: "M-5-8h13c-7 5 4 11-3 16h-13c7-5-4-11 3-16zM-4-3h6M-2 2h6",
  businessRuleTask: "M-9-7h18v14h-18zM-9-2.5h18M-9 2h18M-4-2.5v9.5",
};

const markers = {
  parallel: "M-4-5v10M0-5v10M4-5v10",
  sequential: "M-5-4h10M-5 0h10M-5 4h10",
  closed: "M-6.5-6.5h13v13h-13zM-4 0h8M0-4v8",
};

function symbol(path: string | undefined, [x, y]: Point, style = "", scale = 1): Child {
  return path && tag("path", { class: `symbol ${style}`, d: path, transform: `translate(${x} ${y}) scale(${scale})` });
}

export const iconOf = ({ kind }: Shape) => named(taskIcons, kind);

export function markersOf(shape: Shape): (keyof typeof markers)[] {
  const closed = shape.kind === "callActivity" || (isScope(shape) && !shape.expanded);
  return [...(shape.loop ? [shape.loop] : []), ...(closed ? (["closed"] as const) : [])];
}

function event(shape: Shape): Child {
  const [cx, cy] = middleOf(shape);
  const [r, ends] = [Math.min(shape.width, shape.height) / 2, shape.kind === "endEvent"];
  const style = `outline ${ends ? "thick" : ""} ${shape.interrupting ? "" : "dashed"}`;
  const throws = ends || shape.kind === "intermediateThrowEvent";
  return [
    tag("circle", { class: style, cx, cy, r }),
    !ends && shape.kind !== "startEvent" && tag("circle", { class: style, cx, cy, r: r * 0.83 }),
    symbol(named(eventSymbols, shape.event ?? ""), [cx, cy], throws ? "filled" : "", r / 18),
  ];
}

function gateway(shape: Shape): Child {
  const { kind, x, y, width, height } = shape;
  const [middleX, middleY] = middleOf(shape);
  const diamond = `M${middleX} ${y}L${x + width} ${middleY}L${middleX} ${y + height}L${x} ${middleY}z`;
  return [
    tag("path", { class: "outline", d: diamond }),
    symbol(named(gatewaySymbols, kind), [middleX, middleY], kind === "eventBasedGateway" ? "" : "thick", width / 50),
  ];
}

function activity(shape: Shape, hasFlows: boolean): Child {
  const { kind, x, y, width, height } = shape;
  // Only an event subprocess has no sequence flow.
  const border = kind === "callActivity" ? "thick" : isScope(shape) && !hasFlows ? "dotted" : "";
  const row = markersOf(shape).map((name, index, all) => {
    const place: Point = [x + width / 2 + 18 * (index - (all.length - 1) / 2), y + height - 10];
    return symbol(markers[name], place, name === "closed" ? "" : "bars");
  });
  return [
    tag("rect", { class: `outline ${border} ${shape.expanded ? "open" : ""}`, x, y, width, height, rx: 10 }),
    symbol(iconOf(shape), [x + 14, y + 13], kind === "sendTask" ? "filled" : "", 0.82),
    row,
  ];
}

function band({ kind, x, y, width, height }: Shape): Child {
  const rule = height > width ? `M${x} ${y + bandHeading}h${width}` : `M${x + bandHeading} ${y}v${height}`;
  return tag("path", { class: "aside", d: `M${x} ${y}h${width}v${height}h${-width}z${kind === "lane" ? "" : rule}` });
}

function artifact({ kind, x, y, width, height }: Shape): Tree {
  const outline = (d: string) => tag("path", { class: "aside", d });
  if (kind === "textAnnotation") return outline(`M${x + 10} ${y}h-10v${height}h10`);
  if (kind.startsWith("dataObject"))
    return outline(`M${x} ${y}h${width - 12}l12 12v${height - 12}h${-width}zm${width - 12} 0v12h12`);
  if (!kind.startsWith("dataStore")) return tag("rect", { class: "aside dashed", x, y, width, height, rx: 10 });
  const arc = (across: number, sweep: number) => `a${width / 2} 7 0 0 ${sweep} ${across} 0`;
  return outline(`M${x} ${y + 7}${arc(width, 1)}v${height - 14}${arc(-width, 1)}z${arc(width, 0)}`);
}

export function figure(shape: Shape, hasFlows: boolean): Child {
  if (isEvent(shape)) return event(shape);
  if (isGateway(shape)) return gateway(shape);
  if (isActivity(shape)) return activity(shape, hasFlows);
  return isBand(shape) ? band(shape) : artifact(shape);
}

function head(id: string, path: string, refX: number): Tree {
  const size = { markerWidth: 12, markerHeight: 12, markerUnits: "userSpaceOnUse" };
  return tag("marker", { id, ...size, refX, refY: 6, orient: "auto" }, tag("path", { d: path }));
}

const arrow = "M1 2l9 4-9 4z";

/** The style sheet gives each kind of edge its ends. */
export const arrowheads = tag(
  "defs",
  {},
  head("flow-end", arrow, 10),
  head("taken-end", arrow, 10),
  head("message-end", arrow, 10),
  head("message-start", "M2.5 6a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0z", 6),
);
