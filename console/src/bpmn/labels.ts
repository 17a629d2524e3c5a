// SVG does not wrap text, so this measures it and breaks the lines.

import type { Box, Edge, Shape } from "../api/processes";
import { tag, type Tree } from "../core/tree";
import { isActivity, isBand, middleOf } from "./flows";

/** Its box is the one that its lines fill. */
export interface Label extends Box {
  lines: string[];
  size: number;
  align: "start" | "middle";
  /** It reads upwards, as the name of a pool does. */
  turned?: boolean;
}

export const bandHeading = 30;
const leading = 1.2;
const outside = { size: 11, width: 90, lines: 6 };
const longestName = 1000;
const ruler = document.createElement("canvas").getContext("2d");

function widthOf(text: string, size: number): number {
  if (!ruler) return text.length * size * 0.6;
  ruler.font = `${size}px Inter, system-ui, sans-serif`;
  return ruler.measureText(text).width;
}

const jointsOf = (word: string) => word.split(/(?<=[-_/.])|(?<=\p{Ll})(?=\p{Lu})/u);

/** A word that is too long breaks at its humps and underscores, or else anywhere. */
function piecesOf(word: string, fits: (text: string) => boolean): string[] {
  if (fits(word)) return [word];
  return jointsOf(word).flatMap((piece) => (fits(piece) ? piece : Array.from(piece)));
}

function wrap(text: string, size: number, width: number): string[] {
  const fits = (line: string) => widthOf(line.trimEnd(), size) <= width;
  return text
    .slice(0, longestName)
    .trim()
    .split(/\s*\n\s*/)
    .flatMap((paragraph) => {
      const lines: string[] = [];
      for (const piece of (paragraph.match(/\S+\s?/g) ?? []).flatMap((word) => piecesOf(word, fits))) {
        const last = lines.at(-1);
        if (last !== undefined && fits(last + piece)) lines[lines.length - 1] = last + piece;
        else lines.push(piece);
      }
      return lines.map((line) => line.trimEnd());
    });
}

/** Takes the first size at which the text fits, and at the last one cuts it short. */
function fit(text: string, room: Box, sizes: number[], place: "middle" | "top" | "corner"): Label {
  const most = (size: number) => Math.max(Math.floor(room.height / (size * leading)), 1);
  const words = text.slice(0, longestName).split(/\s+/).flatMap(jointsOf);
  const fits = (size: number) =>
    words.every((word) => widthOf(word, size) <= room.width) && wrap(text, size, room.width).length <= most(size);
  const size = sizes.find(fits) ?? Math.min(...sizes);
  const all = wrap(text, size, room.width);
  const lines = all.slice(0, most(size));
  if (lines.length < all.length) lines.push((lines.pop() ?? "").replace(/.?$/u, "…"));
  const [width, height] = [Math.max(0, ...lines.map((line) => widthOf(line, size))), lines.length * size * leading];
  const [middleX, middleY] = middleOf(room);
  const [x, y] = [
    place === "corner" ? room.x : middleX - width / 2,
    place === "middle" ? middleY - height / 2 : room.y,
  ];
  return { x, y, width, height, lines, size, align: place === "corner" ? "start" : "middle" };
}

function inset({ x, y, width, height }: Box, across: number, top: number, bottom = top): Box {
  return { x: x + across, y: y + top, width: width - 2 * across, height: height - top - bottom };
}

// The modeller measured `drawn` in a narrower font, so the text gets a little more room than that.
function beside(text: string, drawn: Box): Label {
  const width = Math.max(drawn.width + 8, outside.width);
  const room = { x: middleOf(drawn)[0] - width / 2, y: drawn.y, width, height: outside.lines * outside.size * leading };
  return fit(text, room, [outside.size, 10], "top");
}

function bandLabel(band: Shape): Label {
  const { name, x, y, width, height } = band;
  if (height > width) return fit(name, { x, y, width, height: bandHeading }, [12], "middle");
  const room = { x: x + (bandHeading - height) / 2, y: y + (height - bandHeading) / 2, width: height };
  return { ...fit(name, { ...room, height: bandHeading }, [12], "middle"), turned: true };
}

export function shapeLabel(shape: Shape, hasIcon: boolean, hasMarker: boolean): Label {
  const { name, kind, x, y, width, height } = shape;
  if (isBand(shape)) return bandLabel(shape);
  if (kind === "textAnnotation") return fit(name, inset(shape, 6, 5, -12), [11, 10], "corner");
  if (!isActivity(shape)) return beside(name, shape.label ?? { x: x + width / 2, y: y + height + 6, width: 0, height });
  if (shape.expanded) return fit(name, { ...inset(shape, 10, 7), height: 30 }, [12], "corner");
  const [text, sizes] = [name || shape.id, [11.5, 10.5, 9.5, 9]];
  const centred = fit(text, inset(shape, 4, 4), sizes, "middle");
  const room = inset(shape, 4, hasIcon ? 20 : 4, hasMarker ? 18 : 3);
  const isClear = centred.y >= room.y && centred.y + centred.height <= room.y + room.height;
  return isClear ? centred : fit(text, room, sizes, "middle");
}

export function edgeLabel({ name, label, points }: Edge): Label {
  const half = Math.floor(points.length / 2);
  const [[fromX, fromY] = [0, 0], [toX, toY] = [fromX, fromY]] = points.slice(Math.max(half - 1, 0));
  return beside(name, label ?? { x: (fromX + toX) / 2, y: (fromY + toY) / 2 - 18, width: 0, height: 0 });
}

export function labelText(label: Label): Tree | null {
  const { lines, size, align, turned } = label;
  if (lines.length === 0) return null;
  const [middleX, middleY] = middleOf(label);
  const x = align === "start" ? label.x : middleX;
  return tag(
    "text",
    { "font-size": size, "text-anchor": align, transform: turned && `rotate(-90 ${middleX} ${middleY})` },
    lines.map((line, index) => tag("tspan", { x, y: label.y + (index * leading + 0.95) * size }, line)),
  );
}
