import { liveStaged, liveStatus, type Staged } from "../api/status";
import { capitalized, counted, grouped } from "../core/format";
import { redraw } from "../core/screen";
import { type Child, tag, type Tree } from "../core/tree";
import { badge, button, card, code, muted, toneOf } from "./basics";
import { checkbox, type Entries, field } from "./fields";

// The status forgets a retry once it has finished, and in a large store learns of one late.
const followed = new Map<number, Staged>();
const dismissed = new Set<number>();

export function follow(retry: Staged): void {
  followed.set(retry.id, retry);
  dismissed.delete(retry.id);
}

export function stagingFields(total = Infinity): Child {
  // A first stage that takes them all would risk them all.
  const size = Math.min(100, Math.ceil(total / 10));
  const whole = { type: "number", min: 1, required: true };
  return [
    checkbox("In stages: try a few first, and halt if they fail again", "staged", { checked: true }),
    tag(
      "div",
      { class: "staging" },
      field("First stage", "size", { ...whole, value: size }),
      field("Growth factor", "growth", { ...whole, value: 5 }),
      field("Pause", "pause", { value: "5s", required: true }),
      field("Must succeed, %", "success", { ...whole, min: 0, max: 100, step: "any", value: 99 }),
    ),
  ];
}

export function stagingOf(entries: Entries): object | undefined {
  if (!entries("staged")) return undefined;
  const [size, growth, success] = ["size", "growth", "success"].map((name) => Number(entries(name)));
  return { size, growth, pause: entries("pause"), min_success: success };
}

function progress(retry: Staged): Tree {
  const { id, state, retried, held_back: heldBack } = retry;
  const noun = retry.action === "dlq replay" ? "replay" : "retry";
  const dismiss = () => {
    dismissed.add(id);
    followed.delete(id);
    redraw();
  };
  const stages = state === "finished" ? `in ${counted(retry.stage, "stage")}` : `by stage ${retry.stage}`;
  const standing = `${grouped(retried)} of ${grouped(retried + heldBack)} retried ${stages}`;
  const tone = state === "running" ? "busy" : toneOf(state);
  const advice = `Once the cause is mended, ${noun} the same ones in stages again, and it goes on.`;
  return tag(
    "li",
    { key: id, class: tone },
    tag(
      "div",
      { class: "line" },
      badge(state, tone),
      tag("strong", {}, capitalized(noun)),
      code(retry.selection),
      state === "finished" && button("Dismiss", dismiss),
    ),
    tag("progress", { max: Math.max(retried + heldBack, 1), value: retried, "aria-label": `Progress of the ${noun}` }),
    muted(standing, heldBack > 0 && `, ${grouped(heldBack)} held back`),
    state === "halted" && tag("p", {}, retry.reason && `${capitalized(retry.reason)}. `, advice),
  );
}

export function stagedCard(only?: Staged["action"]): Child {
  const unfinished = liveStatus().value?.staged ?? [];
  for (const retry of unfinished) {
    if (!dismissed.has(retry.id) && !followed.has(retry.id)) followed.set(retry.id, retry);
  }
  const retries = [...followed.values()].flatMap((known) => {
    if (only && known.action !== only) return [];
    const { value = known, failure } = liveStaged(known.id, known.state === "running" ? 500 : 3000);
    followed.set(known.id, value);
    const abandoned =
      value.state === "halted" && value.held_back === 0 && !unfinished.some(({ id }) => id === value.id);
    return failure?.status === 404 || abandoned ? [] : [value];
  });
  return retries.length > 0 && card("Staged retries", null, tag("ul", { class: "items" }, retries.map(progress)));
}
