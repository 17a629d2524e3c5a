// The frame of a diagram, which zooms, scrolls and can be dragged.

import type { Box } from "../api/processes";
import { pageState } from "../core/route";
import { redraw } from "../core/screen";
import { type Child, tag, type Tree } from "../core/tree";
import { button } from "../parts/basics";

/** Below `smallest` the text would be too small, so a diagram scrolls instead until the user zooms. */
const natural = { smallest: 0.7, largest: 1.15 };
const zoomed = { smallest: 0.1, largest: 3, step: 1.25 };
const views = pageState<{ scale?: number | "fit" }>();

const frameElement = () => document.querySelector(".bpmn");

function zoom(factor: number | "fit"): void {
  const [frame, drawing] = [frameElement(), frameElement()?.querySelector("svg")];
  if (!frame || !drawing) return;
  const before = drawing.getBoundingClientRect().width / drawing.viewBox.baseVal.width;
  const scale = factor === "fit" ? factor : Math.min(Math.max(before * factor, zoomed.smallest), zoomed.largest);
  const across = (frame.scrollLeft + frame.clientWidth / 2) / frame.scrollWidth;
  const down = (frame.scrollTop + frame.clientHeight / 2) / frame.scrollHeight;
  views.set("view", { scale });
  redraw();
  requestAnimationFrame(() =>
    frame.scrollTo(
      across * frame.scrollWidth - frame.clientWidth / 2,
      down * frame.scrollHeight - frame.clientHeight / 2,
    ),
  );
}

export function zoomButtons(): Tree {
  return tag(
    "div",
    { class: "buttons", role: "group", "aria-label": "Zoom" },
    button("−", () => zoom(1 / zoomed.step), { "aria-label": "Zoom out" }),
    button("+", () => zoom(zoomed.step), { "aria-label": "Zoom in" }),
    button("Fit", () => zoom("fit")),
  );
}

function showWhatMatters(): void {
  const frame = frameElement();
  const mark = [".chosen", ".mark.bad", ".mark"].map((style) => frame?.querySelector(style)).find(Boolean);
  if (!frame || !mark) return;
  const [outer, inner] = [frame.getBoundingClientRect(), mark.getBoundingClientRect()];
  frame.scrollBy(inner.x - outer.x - outer.width / 2, inner.y - outer.y - outer.height / 2);
}

// A finger scrolls by itself.
function drag(event: PointerEvent): void {
  if (event.pointerType === "mouse" && event.buttons === 1 && event.target !== event.currentTarget)
    frameElement()?.scrollBy(-event.movementX, -event.movementY);
}

export function viewport({ x, y, width, height }: Box, ...content: Child[]): Tree {
  if (!views.has("view")) {
    views.set("view", {});
    requestAnimationFrame(showWhatMatters);
  }
  const scale = views.get("view")?.scale;
  const largest = `max-width: ${width * natural.largest}px`;
  const style =
    typeof scale === "number"
      ? `width: ${width * scale}px`
      : `${largest}; ${scale ? "max-height: 68vh" : `min-width: ${width * natural.smallest}px`}`;
  return tag(
    "div",
    { class: "bpmn", tabindex: 0, role: "group", "aria-label": "The process in BPMN", onpointermove: drag },
    tag("svg", { viewBox: `${x} ${y} ${width} ${height}`, style }, content),
  );
}
