import { forgetAnswers } from "../core/live";
import { token } from "../core/preferences";
import { forgetPageState } from "../core/route";
import { tag } from "../core/tree";
import { code, notice, type Page } from "../parts/basics";
import { field, form } from "../parts/fields";

export function useToken(secret: string | null): void {
  forgetAnswers();
  forgetPageState();
  token.set(secret);
}

export function signInPage(): Page {
  // A header cannot carry other characters, and the request would fail as if the server were gone.
  const input = { type: "password", required: true, pattern: "[ -~]+", title: "Printable ASCII characters" };
  return {
    title: "Sign in",
    body: form(
      { class: "card sign-in" },
      (entries) => useToken(entries("token").trim()),
      tag("p", {}, "Give the ", code("admin_token"), " of the settings, or the ", code("read_token"), " to look only."),
      token.get() !== null && notice("bad", "That token was refused."),
      field("Token", "token", { ...input, "data-first": true }),
      tag("button", { type: "submit", class: "solid" }, "Sign in"),
      tag("p", { class: "muted" }, "It is kept until you close this tab."),
    ),
  };
}
