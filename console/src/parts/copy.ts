import { tag, type Tree } from "../core/tree";
import { button } from "./basics";
import { announce } from "./toast";

export function copyButton(text: string, what: string): Tree {
  return button("Copy", () => void copy(text, what), { "aria-label": `Copy the ${what}` });
}

async function copy(text: string, what: string): Promise<void> {
  try {
    await navigator.clipboard.writeText(text);
    announce(`Copied the ${what}.`);
  } catch {
    // Plain HTTP off loopback has no clipboard.
    announce(`The browser does not allow copying here. Select the ${what} instead.`);
  }
}

export function command(text: string): Tree {
  return tag("div", { class: "command" }, tag("code", {}, text), copyButton(text, "command"));
}
