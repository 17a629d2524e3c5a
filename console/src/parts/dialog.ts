// Every change goes through this dialog, which says what will happen and takes a note for the audit log.

import { mayChange } from "../api/status";
import { capitalized } from "../core/format";
import { failureOf, post } from "../core/http";
import { refresh } from "../core/live";
import { redraw } from "../core/screen";
import { type Attributes, type Child, tag, type Tree } from "../core/tree";
import { button, buttons, notice } from "./basics";
import { checkbox, type Entries, field, form } from "./fields";
import { announce } from "./toast";

/** Posts the change, with the note added. */
type Send = <Answer>(path: string, body?: object) => Promise<Answer>;

export interface Question {
  title: string;
  verb: string;
  body: Child;
  /** What the user has to acknowledge, if the change cannot be undone. */
  loss?: string;
  /** Returns what to tell the user. */
  perform: (send: Send, entries: Entries) => Promise<string>;
}

interface Asking {
  question: Question;
  serial: number;
  busy: boolean;
  error?: string;
}

// A change is only stored at first. By this time a runner has usually acted on it.
const effectMs = 1000;
let asking: Asking | null = null;
let serial = 0;

/** A reader gets no button. */
export function action(text: string, question: () => Question, attributes: Attributes = {}): Child {
  const ask = () => {
    serial += 1;
    asking = { question: question(), serial, busy: false };
    redraw();
  };
  return mayChange() && button(text, ask, { "aria-haspopup": "dialog", ...attributes });
}

export function dismissDialog(): void {
  asking = null;
  redraw();
}

async function answer(current: Asking, entries: Entries): Promise<void> {
  if (current.busy) return;
  current.busy = true;
  current.error = undefined;
  redraw();
  const note = entries("note").trim() || undefined;
  try {
    announce(await current.question.perform((path, body) => post(path, { ...body, note }), entries));
    if (asking === current) asking = null;
  } catch (thrown) {
    current.error = capitalized(failureOf(thrown).message);
    if (asking !== current) announce(`${current.question.verb} failed. ${current.error}`);
  }
  current.busy = false;
  refresh();
  setTimeout(refresh, effectMs);
  redraw();
}

function content(current: Asking): Tree {
  const { question, busy, error } = current;
  const submit = { type: "submit", class: question.loss ? "danger solid" : "solid", "aria-disabled": busy };
  return form(
    { key: current.serial },
    (entries) => void answer(current, entries),
    tag("h2", { id: "question" }, question.title),
    question.body,
    field("Note for the audit log", "note", { placeholder: "Optional", autofocus: true }),
    question.loss !== undefined && checkbox(question.loss, "understood", { required: true }),
    error !== undefined && notice("bad", error),
    buttons(button("Close", dismissDialog), tag("button", submit, busy ? "Working…" : question.verb)),
  );
}

export function dialog(): Tree {
  // The event is queued, so by now the dialog may be open for the next question.
  const onclose = (event: Event) => {
    if (!(event.target as HTMLDialogElement).open) dismissDialog();
  };
  return tag("dialog", { "aria-labelledby": "question", oncancel: dismissDialog, onclose }, asking && content(asking));
}

/** Call it after each drawing. */
export function openOrCloseDialog(): void {
  const element = document.querySelector("dialog");
  if (asking && !element?.open) element?.showModal();
  if (!asking && element?.open) element.close();
}
