let draw: (() => void) | undefined;
let scheduled = false;

export function drawWith(drawer: () => void): void {
  draw = drawer;
  redraw();
}

/** Call it after any change of state. Several calls in a row draw once. */
export function redraw(): void {
  if (scheduled) return;
  scheduled = true;
  queueMicrotask(() => {
    scheduled = false;
    draw?.();
  });
}
