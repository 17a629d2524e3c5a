import { clock, nothing } from "../core/format";
import { pageState } from "../core/route";
import { redraw } from "../core/screen";
import { tag, type Tree } from "../core/tree";
import { muted } from "../parts/basics";

export interface Series {
  name: string;
  color: number;
  values: (number | null)[];
}

export interface Chart {
  title: string;
  unit: string;
  /** What to say if every value is zero. */
  calm: string;
  format: (value: number) => string;
  times: number[];
  series: Series[];
}

const size = 1000;
const mostSeries = 8;
/** By the chart's title: the time that the pointer or the arrow keys are at. */
const cursors = pageState<number>();

const peakOf = (series: Series) => Math.max(0, ...series.values.map((value) => value ?? 0));

function roundUp(peak: number): number {
  const power = 10 ** Math.floor(Math.log10(Math.max(peak, 1)));
  return power * ([2, 3, 4, 6, 8].find((step) => step * power >= peak) ?? 10);
}

function outline(values: (number | null)[], across: number[], top: number): string {
  const step = (value: number | null, index: number) => {
    if (value === null) return "";
    const verb = typeof values[index - 1] === "number" ? "L" : "M";
    return `${verb}${(across[index] ?? 0).toFixed(1)} ${(size - (value / top) * size).toFixed(1)}h0`;
  };
  return values.map(step).join("");
}

function cursorListeners({ title, times }: Chart, at: number) {
  const point = (time: number | undefined) => {
    if (time === undefined) cursors.delete(title);
    else cursors.set(title, time);
    redraw();
  };
  const [first = 0, last = 0] = [times[0], times.at(-1)];
  return {
    onpointermove(event: PointerEvent) {
      const { left, width } = (event.currentTarget as Element).getBoundingClientRect();
      point(first + ((event.clientX - left) / width) * (last - first));
    },
    onkeydown(event: KeyboardEvent) {
      if (event.key === "ArrowLeft") point(times[Math.max(at - 1, 0)]);
      if (event.key === "ArrowRight") point(times[at + 1]);
    },
    onpointerleave: () => point(undefined),
    onblur: () => point(undefined),
  };
}

export function chart(given: Chart): Tree {
  const { title, unit, format, times } = given;
  const active = given.series.filter((series) => peakOf(series) > 0);
  const largest = new Set(active.toSorted((one, other) => peakOf(other) - peakOf(one)).slice(0, mostSeries));
  const shown = active.filter((series) => largest.has(series));
  const top = roundUp(Math.max(0, ...shown.map(peakOf)));
  const [first = 0, last = 0] = [times[0], times.at(-1)];
  const across = times.map((time) => ((time - first) / Math.max(last - first, 1)) * size);
  const cursor = cursors.get(title);
  const at = times.findIndex((time) => time >= Math.min(cursor ?? last, last));

  const drawing = tag(
    "svg",
    { viewBox: `0 0 ${size} ${size}`, preserveAspectRatio: "none", "aria-hidden": true },
    tag("path", { class: "grid", d: [0, size / 2, size].map((height) => `M0 ${height}H${size}`).join("") }),
    shown.map(({ name, color, values }) =>
      tag("path", { key: name, class: `series color-${color}`, d: outline(values, across, top) }),
    ),
    cursor !== undefined && tag("path", { class: "cursor", d: `M${across[at] ?? 0} 0V${size}` }),
  );
  const legend = shown.map(({ name, color, values }) => {
    const value = values[at] ?? null;
    const reading = tag("b", {}, value === null ? nothing : format(value));
    return tag("li", { key: name, class: `color-${color}` }, tag("span", {}, name), reading);
  });
  const labels = (kind: string, texts: string[]) =>
    tag(
      "div",
      { class: kind },
      texts.map((text) => muted(text)),
    );
  const plot = { class: "plot", tabindex: 0, role: "img", "aria-label": `${title}. Arrow keys go through time.` };
  return tag(
    "figure",
    { class: "chart", key: title },
    tag(
      "figcaption",
      {},
      tag("strong", {}, title),
      muted(cursor === undefined ? unit : clock(new Date(times[at] ?? 0))),
    ),
    labels("scale", [top, top / 2, 0].map(format)),
    tag("div", { ...plot, ...cursorListeners(given, at) }, drawing, shown.length === 0 && muted(given.calm)),
    labels("times", [clock(new Date(first)), clock(new Date(last))]),
    tag(
      "ul",
      { class: "legend" },
      legend,
      active.length > shown.length && tag("li", {}, muted(`and ${active.length - shown.length} smaller`)),
    ),
  );
}
