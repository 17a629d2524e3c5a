import { type Attributes, type Child, tag, type Tree } from "../core/tree";

export function field(label: string, name: string, attributes: Attributes = {}): Tree {
  const input = tag("input", { name, autocomplete: "off", ...attributes });
  return tag("label", { class: "field" }, tag("span", {}, label), input);
}

export function checkbox(label: Child, name: string, attributes: Attributes = {}): Tree {
  const input = tag("input", { type: "checkbox", name, ...attributes });
  return tag("label", { class: "checkbox" }, input, tag("span", {}, label));
}

/** The empty option reads "any". */
export function select(label: string, options: string[], chosen: string, choose: (option: string) => void): Tree {
  const onchange = (event: Event) => choose((event.target as HTMLSelectElement).value);
  const items = [...new Set([...options, chosen])].map((value) =>
    tag("option", { key: value, value, selected: value === chosen }, value || "any"),
  );
  const control = tag("select", { onchange, "aria-label": label }, items);
  return tag("label", { class: "field" }, tag("span", {}, label), control);
}

/** Gives the text of a field by its name, which is empty for a box that is not checked. */
export type Entries = (name: string) => string;

export function form(attributes: Attributes, submit: (entries: Entries) => void, ...children: Child[]): Tree {
  const onsubmit = (event: SubmitEvent) => {
    event.preventDefault();
    const data = new FormData(event.target as HTMLFormElement);
    submit((name) => (data.get(name) as string | null) ?? "");
  };
  return tag("form", { ...attributes, onsubmit }, children);
}
