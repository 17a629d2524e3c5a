import { liveSession, mayChange } from "../api/status";
import type { Payload } from "../api/work";
import { capitalized, grouped } from "../core/format";
import { failureOf, post } from "../core/http";
import { indent } from "../core/json";
import { pageState } from "../core/route";
import { redraw } from "../core/screen";
import { type Child, tag, type Tree } from "../core/tree";
import { button, buttons, card, code, empty, facts, notice } from "./basics";
import { copyButton } from "./copy";

interface Request {
  answer?: Payload;
  content?: Child;
  error?: string;
}

const mostCharacters = 100_000;
const requests = pageState<Request>();
const identify = (path: string, body: object) => path + JSON.stringify(body);

export function revealed(path: string, body: object = {}): Payload | undefined {
  return requests.get(identify(path, body))?.answer;
}

export async function reveal(path: string, body: object): Promise<void> {
  const earlier = requests.get(identify(path, body));
  if (earlier && earlier.error === undefined) return;
  const request: Request = {};
  requests.set(identify(path, body), request);
  redraw();
  try {
    request.answer = await post<Payload>(path, body);
    request.content = content(request.answer);
  } catch (thrown) {
    request.error = capitalized(failureOf(thrown).message);
  }
  redraw();
}

function text(payload: string): Child {
  if (payload.length > mostCharacters) {
    const cut = `These are the first ${grouped(mostCharacters)} of ${grouped(payload.length)} characters.`;
    return [notice("quiet", cut, " Copy takes them all."), tag("pre", {}, payload.slice(0, mostCharacters))];
  }
  const pieces = indent(payload)?.map((piece) => tag("span", { class: `json-${piece.kind}` }, piece.text));
  return payload === "" ? empty("The payload is empty") : tag("pre", {}, pieces ?? payload);
}

function value({ payload, payload_hex: hex, withheld }: Payload): Child {
  if (withheld !== null) return empty("The payload is withheld", capitalized(withheld));
  if (payload === null) return empty("There is no payload", "The record is a tombstone.");
  const spaced = hex?.slice(0, mostCharacters).replace(/../g, "$& ");
  return [text(payload), spaced && [notice("quiet", "It is not UTF-8. In hexadecimal:"), tag("pre", {}, spaced)]];
}

function content(answer: Payload): Child {
  const headers = Object.entries(answer.headers).map(([name, text]) => tag("div", {}, code(`${name}: ${text ?? ""}`)));
  return [
    facts({
      "Whole reason": answer.reason && code(answer.reason),
      Key: answer.key !== null && code(answer.key),
      Headers: headers.length > 0 && headers,
    }),
    value(answer),
  ];
}

export function auditWarning(): string {
  const redacted = liveSession().value?.redact ? " What the setting redact names stays hidden." : "";
  return `Showing a payload is recorded in the audit log.${redacted}`;
}

/** Nothing is fetched until the user asks. */
export function payloadCard(title: string, path: string, body: object = {}): Tree {
  if (!mayChange()) return card(title, null, empty("Payloads need the admin token"));
  const request = requests.get(identify(path, body));
  const hide = () => {
    requests.delete(identify(path, body));
    redraw();
  };
  const payload = request?.answer?.payload;
  const toggle = request?.answer ? button("Hide payload", hide) : button("Show payload", () => void reveal(path, body));
  return card(
    title,
    buttons(typeof payload === "string" && copyButton(payload, "payload"), toggle),
    request?.error !== undefined && notice("bad", request.error),
    request?.content ?? empty(request && !request.error ? "Loading…" : "The payload is hidden", auditWarning()),
  );
}
