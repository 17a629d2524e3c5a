import { liveStatus } from "../api/status";
import { capitalized } from "../core/format";
import { type Live, refresh } from "../core/live";
import { type Child, tag } from "../core/tree";
import { button, empty, notice } from "./basics";

/** Shows an answer, or why there is none yet. `gone` stands in for a thing that does not exist. */
export function loaded<Value>({ value, failure }: Live<Value>, show: (value: Value) => Child, gone?: Child): Child {
  if (value !== undefined) {
    // The banner above the page tells of an outage of everything.
    const untold = failure && !(failure.isOutage && (failure.status === 0 || liveStatus().failure));
    return [untold && notice("warning", `This is out of date: ${failure.message}`), [show(value)]];
  }
  if (!failure) return tag("div", { class: "loading", role: "status", key: "loading" }, "Loading…");
  if (failure.status === 404 && gone) return gone;
  const { attributes, children } = empty("This could not be loaded", capitalized(failure.message));
  return tag("div", { ...attributes, key: "failure" }, children, button("Try again", refresh));
}
