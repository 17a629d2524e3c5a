// The variables of a process instance, which are shown only on request, and their repair.

import type { Instance } from "../api/processes";
import { liveSession, mayChange } from "../api/status";
import type { Payload } from "../api/work";
import { capitalized, clock } from "../core/format";
import { Failure, failureOf, post } from "../core/http";
import { indent, type Piece } from "../core/json";
import { address, pageState } from "../core/route";
import { redraw } from "../core/screen";
import { type Child, tag, type Tree } from "../core/tree";
import { button, buttons, card, code, empty, muted, notice } from "./basics";
import { action, type Question } from "./dialog";
import { field } from "./fields";
import { table } from "./table";

interface Variable {
  name: string;
  /** JSON, with each digit as the server wrote it. */
  value: string;
}

interface Request {
  variables?: Variable[];
  receivedAt?: Date;
  error?: string;
}

const mostCharacters = 10_000;
const requests = pageState<Request>();

function membersOf(pieces: Piece[]): Variable[] {
  const members: Variable[] = [];
  let depth = 0;
  for (const { kind, text } of pieces) {
    const [token, last] = [text.trim(), members.at(-1)];
    if (token === "}" || token === "]") depth -= 1;
    if (depth === 1 && kind === "name") members.push({ name: JSON.parse(token) as string, value: "" });
    else if (last && (depth > 1 || (depth === 1 && token !== ":" && token !== ",")))
      last.value += token === ":" || token === "," ? `${token} ` : token;
    if (token === "{" || token === "[") depth += 1;
  }
  return members;
}

async function show(id: string): Promise<void> {
  const request: Request = {};
  requests.set(id, request);
  redraw();
  try {
    const { payload, withheld } = await post<Payload>(address(["instances", id, "payload"]), {});
    if (payload === null) request.error = capitalized(withheld ?? "the variables are withheld");
    else request.variables = membersOf(indent(payload) ?? []);
    request.receivedAt = new Date();
  } catch (thrown) {
    request.error = capitalized(failureOf(thrown).message);
  }
  redraw();
}

/** A number is sent as it was typed, so that 2.0 stays a double and a 64-bit id stays itself. */
function parseValue(text: string): unknown {
  const { rawJSON } = JSON as { rawJSON?: (text: string) => unknown };
  const keep = (_name: string, value: unknown, context?: { source: string }) => {
    if (typeof value !== "number") return value;
    if (rawJSON && context) return rawJSON(context.source);
    if (Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value;
    throw new Failure(400, "This browser would round so large a number. Use pawl process set.");
  };
  try {
    return JSON.parse(text, keep);
  } catch (thrown) {
    throw thrown instanceof Failure
      ? thrown
      : new Failure(400, 'The value is not JSON. Put text in quotes: "like this".');
  }
}

function repair(id: string, variable?: Variable): Question {
  // What `redact` has hidden must not be written back as stars.
  const value = variable?.value.includes("***") ? "" : variable?.value;
  const input = tag("textarea", {
    name: "value",
    value,
    rows: 4,
    required: true,
    spellcheck: "false",
    autofocus: true,
  });
  return {
    title: variable ? "Change a variable" : "Set a variable",
    verb: "Set variable",
    body: [
      field("Name", "name", { value: variable?.name, required: true, autofocus: !variable }),
      tag("label", { class: "field" }, tag("span", {}, "Value, as JSON"), input),
      tag("p", {}, "It changes in every scope that has it. An incident stays until you retry it."),
    ],
    async perform(send, entries) {
      const name = entries("name");
      await send(address(["instances", id, "set"]), { variables: { [name]: parseValue(entries("value")) } });
      if (requests.has(id)) void show(id);
      return `The variable ${name} is set.`;
    },
  };
}

function variableTable({ id, ended }: Instance, variables: Variable[]): Child {
  if (variables.length === 0) return empty("It has no variables");
  const shortened = (value: string) => (value.length > mostCharacters ? `${value.slice(0, mostCharacters)}…` : value);
  const change = (variable: Variable) =>
    buttons(action("Change", () => repair(id, variable), { "aria-label": `Change ${variable.name}` }));
  return table(variables, ({ name }) => name, [
    ["Name", ({ name }) => code(name)],
    ["Value", ({ value }) => tag("code", { class: "variable" }, shortened(value)), "text"],
    ended === null && ["Actions", change, "actions"],
  ]);
}

export function variablesCard(instance: Instance): Tree {
  if (!mayChange()) return card("Variables", null, empty("Variables need the admin token"));
  const { id, ended } = instance;
  const request = requests.get(id);
  const isLoading = request !== undefined && !request.variables && request.error === undefined;
  const toggle = () => {
    if (request?.variables) requests.delete(id);
    else if (!isLoading) void show(id);
    redraw();
  };
  const redacted = liveSession().value?.redact && " What the setting redact names stays hidden.";
  return card(
    "Variables",
    buttons(
      request?.variables && request.receivedAt && muted(`As of ${clock(request.receivedAt)}`),
      ended === null && action("Set a variable", () => repair(id)),
      button(request?.variables ? "Hide variables" : "Show variables", toggle),
    ),
    request?.error !== undefined && notice("bad", request.error),
    request?.variables
      ? variableTable(instance, request.variables)
      : empty(
          isLoading ? "Loading…" : "The variables are hidden",
          "Showing them is recorded in the audit log.",
          redacted,
        ),
  );
}
