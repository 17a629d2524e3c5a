import { liveSession, liveStatus } from "./api/status";
import { forgetUnwanted, keepFresh } from "./core/live";
import { theme } from "./core/preferences";
import { forgetPageState, route } from "./core/route";
import { drawWith, redraw } from "./core/screen";
import { patch } from "./core/tree";
import { frame } from "./frame";
import { currentPage } from "./pages/pages";
import { signInPage } from "./pages/sign-in";
import type { Page } from "./parts/basics";
import { dismissDialog, openOrCloseDialog } from "./parts/dialog";
import { loaded } from "./parts/loaded";

const root = document.getElementById("console") ?? document.body;
let shown = "";

/** A page is drawn anew when its identity changes. A change of the query, such as a filter, keeps that. */
function choosePage(): { identity: string; build: () => Page } {
  const session = liveSession();
  // The status is asked for more often, and so is the first to learn of a restart with another token.
  const refused = (session.value ? liveStatus() : session).failure?.status === 401;
  if (refused) return { identity: "sign-in", build: signInPage };
  if (!session.value)
    return { identity: "", build: () => ({ title: "Connecting", body: loaded(session, () => null) }) };
  return { identity: JSON.stringify(route().path), build: currentPage };
}

// A row that has moved gets the focus back. If it is gone, the keyboard goes on from the heading.
function keepFocus(focused: Element | null): void {
  if (focused === document.body || document.activeElement !== document.body) return;
  const target = focused?.isConnected ? (focused as HTMLElement) : document.querySelector("h1");
  target?.focus({ preventScroll: true });
}

function draw(): void {
  const { identity, build } = choosePage();
  const [arrived, fromAnotherPage] = [identity !== shown, shown !== ""];
  shown = identity;
  if (arrived) forgetPageState();
  const page = build();
  const focused = document.activeElement;
  document.title = `${page.title} · Pawl`;
  document.documentElement.dataset.theme = theme.get() ?? "system";
  patch(root, frame(page, identity));
  forgetUnwanted();
  openOrCloseDialog();
  keepFocus(focused);
  if (!arrived) return;
  scrollTo(0, 0);
  const first =
    document.querySelector<HTMLElement>("[data-first]") ?? (fromAnotherPage ? document.querySelector("h1") : null);
  first?.focus({ preventScroll: true });
}

addEventListener("hashchange", () => {
  dismissDialog();
  redraw();
});
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
drawWith(draw);
keepFresh();
