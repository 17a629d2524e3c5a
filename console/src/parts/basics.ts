import { absolute, grouped, nothing, relative } from "../core/format";
import { type Attributes, type Child, tag, type Tree } from "../core/tree";

export type Tone = "good" | "warning" | "bad" | "busy" | "quiet";

const tones: Record<Exclude<Tone, "quiet">, string[]> = {
  good: ["running", "done", "finished", "serving"],
  warning: ["paused", "suspended", "retrying", "blocked", "warning"],
  bad: ["failed", "stalled", "interrupted", "incident", "halted", "problem"],
  busy: ["starting", "stopping", "ready", "queued", "note", "external"],
};

export function toneOf(state: string): Tone {
  return (Object.keys(tones) as (keyof typeof tones)[]).find((tone) => tones[tone].includes(state)) ?? "quiet";
}

export function badge(text: string, tone = toneOf(text)): Tree {
  return tag("span", { class: `badge ${tone}` }, text);
}

export function link(href: string, text: Child, attributes: Attributes = {}): Tree {
  return tag("a", { href, ...attributes }, text);
}

export function button(text: Child, onclick: () => void, attributes: Attributes = {}): Tree {
  return tag("button", { type: "button", onclick, ...attributes }, text);
}

export function buttons(...children: Child[]): Tree {
  return tag("div", { class: "buttons" }, children);
}

export function muted(...children: Child[]): Tree {
  return tag("span", { class: "muted" }, children);
}

export function code(text: string | null): Tree {
  return text === null ? muted(nothing) : tag("code", {}, text);
}

/** Zero recedes, so that the other numbers of a table stand out. */
export function count(number: number | null, href?: string, tone?: Tone): Tree {
  if (!number) return muted(grouped(number));
  return tag(href ? "a" : "span", { href, class: tone && `count ${tone}` }, grouped(number));
}

export function ago(time: string | null): Tree {
  return time === null ? muted(nothing) : tag("time", { datetime: time, title: absolute(time) }, relative(time));
}

export function moment(time: string | null): Tree {
  return time === null ? muted(nothing) : tag("time", { datetime: time, title: relative(time) }, absolute(time));
}

/** Leaves out the facts that have no value. */
export function facts(values: Record<string, Child>): Tree {
  const known = Object.entries(values).filter(([, value]) => value !== null && value !== undefined && value !== false);
  const rows = known.map(([name, value]) => tag("div", { key: name }, tag("dt", {}, name), tag("dd", {}, value)));
  return tag("dl", { class: "facts" }, rows);
}

export function figures(values: Record<string, Child>): Tree {
  return { ...facts(values), attributes: { class: "figures" } };
}

export function card(title: string, tools: Child, ...children: Child[]): Tree {
  const header = tag("header", {}, tag("h2", {}, title), tools);
  return tag("section", { class: "card", "aria-label": title, key: title }, header, children);
}

export function empty(title: string, ...hint: Child[]): Tree {
  return tag("div", { class: "empty" }, tag("strong", {}, title), hint.length > 0 && tag("p", {}, hint));
}

export function notice(tone: Tone, ...children: Child[]): Tree {
  return tag("div", { class: `notice ${tone}`, role: tone === "bad" && "alert" }, children);
}

export interface Page {
  title: string;
  parent?: Tree;
  about?: Child;
  tools?: Child;
  body: Child;
}
