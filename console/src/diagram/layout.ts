// Gives each place its row, so that few edges cross and the parts that are not connected do not mix.

import type { Topology } from "../api/status";
import { layer, type Path, type Place } from "./layers";

export interface Layout {
  places: Place[];
  paths: Path[];
  columns: number;
  rows: number;
}

const sweeps = 4;
const fewestColumns = 6;
const rowsBetweenParts = 0.15;

const mean = (numbers: number[]) => numbers.reduce((sum, number) => sum + number, 0) / numbers.length;
const widthOf = (part: Place[]) => Math.max(0, ...part.map(({ column }) => column + 1));
const heightOf = (part: Place[]) => Math.max(0, ...part.map(({ row }) => row + 1));

function connectedParts(places: Place[]): Place[][] {
  const left = new Set(places);
  const parts: Place[][] = [];
  for (const start of left) {
    const part = new Set([start]);
    for (const place of part) for (const neighbour of [...place.before, ...place.after]) part.add(neighbour);
    for (const place of part) left.delete(place);
    parts.push([...part]);
  }
  return parts;
}

/** Each place goes level with its neighbours. Those that would overlap form a stack around the mean of their wishes. */
function settle(column: Place[], side: "before" | "after"): void {
  const wishes = column.map((place) => ({
    place,
    row: place[side].length > 0 ? mean(place[side].map(({ row }) => row)) : place.row,
  }));
  type Stack = typeof wishes;
  const topOf = (stack: Stack) => mean(stack.map(({ row }) => row)) - (stack.length - 1) / 2;
  const stacks: Stack[] = [];
  for (const wish of wishes.sort((one, other) => one.row - other.row || one.place.row - other.place.row)) {
    let stack = [wish];
    for (let above = stacks.at(-1); above && topOf(above) + above.length > topOf(stack); above = stacks.at(-1)) {
      stack = [...above, ...stack];
      stacks.pop();
    }
    stacks.push(stack);
  }
  for (const stack of stacks) stack.forEach(({ place }, index) => (place.row = topOf(stack) + index));
}

function arrange(part: Place[]): void {
  const columns = Array.from({ length: widthOf(part) }, (_, index) => part.filter(({ column }) => column === index));
  for (const column of columns) column.forEach((place, index) => (place.row = index));
  for (let sweep = 0; sweep < sweeps; sweep += 1) {
    for (const column of columns.toReversed()) settle(column, "after");
    for (const column of columns) settle(column, "before");
  }
  const top = Math.min(...part.map(({ row }) => row));
  for (const place of part) place.row -= top;
}

export function layOut(topology: Topology): Layout {
  const { places, paths } = layer(topology);
  const parts = connectedParts(places).sort((one, other) => other.length - one.length);
  const columns = Math.max(fewestColumns, widthOf(places));
  // Each part goes as high as it can, below what is in its columns already.
  const floors = new Array<number>(columns).fill(0);
  for (const part of parts) {
    arrange(part);
    const width = widthOf(part);
    const tops = floors.slice(0, columns - width + 1).map((_, left) => Math.max(...floors.slice(left, left + width)));
    const top = Math.min(...tops);
    const left = tops.indexOf(top);
    floors.fill(top + heightOf(part) + rowsBetweenParts, left, left + width);
    for (const place of part) {
      place.column += left;
      place.row += top;
    }
  }
  return { places, paths, columns: widthOf(places), rows: heightOf(places) };
}
