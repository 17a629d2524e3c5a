import type { List } from "../api/status";
import type { Live } from "../core/live";
import { changeQuery, route } from "../core/route";
import { type Child, tag, type Tree } from "../core/tree";
import { button, buttons, muted } from "./basics";
import { loaded } from "./loaded";

/** Its heading, its cell, and how that is set: "text" takes the spare width and wraps. */
export type Column<Row> = [string, (row: Row) => Child, ("number" | "text" | "actions")?];

export function table<Row>(rows: Row[], key: (row: Row) => string | number, columns: (Column<Row> | false)[]): Tree {
  const shown = columns.filter((column) => column !== false);
  const headings = shown.map(([heading, , kind]) =>
    tag("th", { scope: "col", class: kind }, tag("span", { class: kind === "actions" && "unseen" }, heading)),
  );
  const cells = (row: Row) =>
    shown.map(([heading, cell, kind]) => tag("td", { class: kind, "data-heading": heading }, cell(row)));
  const head = tag("thead", {}, tag("tr", {}, headings));
  const body = rows.map((row) => tag("tr", { key: key(row) }, cells(row)));
  return tag("div", { class: "scroller" }, tag("table", {}, head, tag("tbody", {}, body)));
}

export const pageSize = 25;

/** The address holds the cursor of each page so far, since the server's only lead forward. */
export function paged<Item>(
  fetch: (page: { limit: number; after: string | undefined }) => Live<List<Item>>,
  show: (items: Item[]) => Child,
  none: Child,
): Child {
  const trail = route().query.after?.split(",") ?? [];
  const page = fetch({ limit: pageSize, after: trail.at(-1) });
  const next = page.value?.next ?? null;
  // A button that is `disabled` would lose the focus.
  const turn = (text: string, possible: boolean, cursors: (string | number | null)[]) => {
    const go = () => {
      if (possible) changeQuery({ after: cursors.join(",") || null });
    };
    return button(text, go, { "aria-disabled": !possible });
  };
  const turns = buttons(
    turn("Previous", trail.length > 0, trail.slice(0, -1)),
    turn("Next", next !== null, [...trail, next]),
  );
  const needed = trail.length > 0 || next !== null || !(page.value ?? page.failure);
  return [
    loaded(page, ({ items }) => (items.length > 0 ? show(items) : none)),
    needed &&
      tag("nav", { class: "pager", "aria-label": "Pages", key: "pager" }, muted(`Page ${trail.length + 1}`), turns),
  ];
}
