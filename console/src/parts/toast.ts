import { redraw } from "../core/screen";
import { tag, type Tree } from "../core/tree";

const shownMs = 8000;
let message: string | null = null;
let timer: number | undefined;

export function announce(text: string): void {
  message = text;
  clearTimeout(timer);
  timer = setTimeout(() => {
    message = null;
    redraw();
  }, shownMs);
  redraw();
}

// A screen reader notices only the changes of a region that was there before.
export function toast(): Tree {
  return tag("div", { class: "toast", role: "status" }, message !== null && tag("p", {}, message));
}
