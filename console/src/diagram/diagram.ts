import type { Status, Topology } from "../api/status";
import { tag, type Tree } from "../core/tree";
import { type Caption, captionOf } from "./captions";
import type { Path, Place } from "./layers";
import { type Layout, layOut } from "./layout";

const box = { width: 176, height: 62, lowHeight: 44, padding: 11 };
const pitch = { across: 216, down: 74 };
const margin = 4;
const mostCharacters = 21;
/** Below this the text would be too small, so the diagram scrolls instead. */
const smallestScale = 0.72;

const layouts = new WeakMap<Topology, Layout>();
const leftOf = (place: Place) => margin + place.column * pitch.across;
const middleOf = (place: Place) => margin + place.row * pitch.down + box.height / 2;

// Paths and URLs differ at their ends.
function shortened(name: string): string {
  const characters = Array.from(name.replace(/^https?:\/\//, ""));
  if (characters.length <= mostCharacters) return characters.join("");
  return `${characters.slice(0, 8).join("")}…${characters.slice(9 - mostCharacters).join("")}`;
}

function edge({ from, to, places, backward }: Path, flowing: boolean): Tree {
  // An edge that leads back keeps clear of the one that leads there.
  const heightAt = (place: Place) => middleOf(place) + (backward ? 13 : 0);
  const bend = (pitch.across - box.width) / 2;
  const steps = places.map((place, index) => {
    const [left, height, previous] = [leftOf(place), heightAt(place), places[index - 1]];
    if (!previous) return `M${left + box.width} ${height}`;
    const curve = `C${left - bend} ${heightAt(previous)} ${left - bend - 6} ${height} ${left - 6} ${height}`;
    return `${curve}H${place.id === undefined ? left + box.width : left}`;
  });
  return tag("path", {
    key: `${from} ${to}`,
    class: `edge ${flowing ? "flowing" : ""} ${backward ? "backward" : ""}`,
    d: steps.join(""),
    [backward ? "marker-start" : "marker-end"]: "url(#arrow)",
  });
}

function node({ id, kind, name }: Topology["nodes"][number], place: Place, caption: Caption): Tree {
  const { href, state, tone, figures, trouble, reason } = caption;
  const height = state === undefined && figures === undefined ? box.lowHeight : box.height;
  const [left, right] = [box.padding, box.width - box.padding];
  const description = [`${kind} ${name}`, state, figures, trouble, reason].filter(Boolean).join(", ");
  const text = (style: string, x: number, y: number, content?: string) => tag("text", { class: style, x, y }, content);
  const content = [
    tag("title", {}, description),
    tag("rect", { width: box.width, height, rx: 7 }),
    text("kind", left, 17, kind),
    text("standing", right, 17, state),
    text("label", left, 34, shortened(name)),
    text("numbers", left, 52, figures),
    text("trouble", right, 52, trouble),
  ];
  return tag(
    "g",
    {
      key: id,
      class: `node ${tone ?? "passive"}`,
      transform: `translate(${leftOf(place)} ${middleOf(place) - height / 2})`,
    },
    href ? tag("a", { href, "aria-label": description }, content) : content,
  );
}

export function diagram(topology: Topology, status: Status): Tree {
  const layout = layouts.get(topology) ?? layOut(topology);
  layouts.set(topology, layout);
  const captions = new Map(topology.nodes.map((one) => [one.id, captionOf(one, status)]));
  const flows = ({ from, to }: Path) => [from, to].some((id) => captions.get(id)?.flowing);
  const nodes = layout.places.map((place) => {
    const found = topology.nodes.find(({ id }) => id === place.id);
    return found && node(found, place, captions.get(found.id) ?? {});
  });
  const width = (layout.columns - 1) * pitch.across + box.width + 2 * margin;
  const height = (layout.rows - 1) * pitch.down + box.height + 2 * margin;
  const arrow = tag(
    "marker",
    {
      id: "arrow",
      viewBox: "0 0 8 8",
      refX: 8,
      refY: 4,
      markerWidth: 5,
      markerHeight: 5,
      orient: "auto-start-reverse",
    },
    tag("path", { d: "M0 0L8 4L0 8z" }),
  );
  const drawing = tag(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, style: `max-width: ${width}px; min-width: ${width * smallestScale}px` },
    tag("defs", {}, arrow),
    layout.paths.map((path) => edge(path, flows(path))),
    nodes,
  );
  return tag("div", { class: "diagram scroller" }, drawing);
}
