// What surrounds every page.

import { liveSession, liveStatus, type Session } from "./api/status";
import { capitalized, clock, compact, relative } from "./core/format";
import { refresh } from "./core/live";
import { theme, token } from "./core/preferences";
import { hash, route } from "./core/route";
import { type Child, tag, type Tree } from "./core/tree";
import { useToken } from "./pages/sign-in";
import { badge, button, link, muted, notice, type Page } from "./parts/basics";
import { dialog } from "./parts/dialog";
import { toast } from "./parts/toast";

const ratchet =
  "M12 1v3.5l7.8-.3-2.5 2.5L23 12h-3.5l.3 7.8-2.5-2.5L12 23v-3.5l-7.8.3 2.5-2.5L1 12h3.5l-.3-7.8 2.5 2.5zM12 9a3 3 0 100 6 3 3 0 000-6z";
const freshMs = 10_000;

function navigation(): Tree {
  const { pipelines = {}, jobs = {} } = liveStatus().value ?? {};
  const [current = ""] = route().path;
  const entry = (section: string, text: string, waiting: number[] = []) => {
    const total = waiting.reduce((sum, number) => sum + number, 0);
    const here = section === (current === "pipelines" ? "" : current);
    const content = [text, total > 0 && [" ", tag("span", { class: "tally" }, compact(total))]];
    return link(hash([section]), content, { "aria-current": here && "page" });
  };
  return tag(
    "nav",
    { "aria-label": "Sections" },
    entry("", "Overview"),
    entry("doctor", "Doctor"),
    entry(
      "dead-letters",
      "Dead letters",
      Object.values(pipelines).map((pipeline) => pipeline.dead_letters),
    ),
    entry(
      "incidents",
      "Incidents",
      Object.values(jobs).map((type) => type.incidents),
    ),
    entry("jobs", "Jobs"),
    entry("processes", "Processes"),
    entry("topics", "Topics"),
    entry("views", "Views"),
    entry("audit", "Audit log"),
  );
}

function freshness(): Child {
  const { value, failure } = liveStatus();
  if (failure) return badge("not live", "bad");
  if (!value) return null;
  return Date.now() - Date.parse(value.time) < freshMs
    ? badge("live", "good")
    : badge(`counted ${relative(value.time)}`);
}

function themeToggle(): Tree {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const other = (theme.get() ?? system) === "dark" ? "light" : "dark";
  // Going back to the system's theme follows the system again.
  const toggle = () => theme.set(other === system ? null : other);
  return button(capitalized(other), toggle, { "aria-label": `Use the ${other} theme` });
}

function outage(): Child {
  const { failure, receivedAt } = liveStatus();
  if (!failure) return null;
  const what =
    failure.status === 0
      ? [tag("strong", {}, "Pawl does not answer."), " It may have stopped, or the network may be down."]
      : [
          tag("strong", {}, "Pawl cannot tell its status."),
          ` ${capitalized(failure.message).replace(/[^.?!]$/, "$&.")}`,
        ];
  const since = receivedAt && ` Figures in grey are from ${clock(receivedAt)}.`;
  return notice("bad", tag("span", {}, what, since, " This page keeps trying."), button("Try now", refresh));
}

function footer({ version, store, log }: Session): Tree {
  const where = [store === "sqlite" ? "SQLite" : "PostgreSQL", ...(log === "kafka" ? ["Kafka"] : [])];
  return tag("footer", {}, muted(`Pawl ${version} on ${where.join(" and ")}`));
}

export function frame(page: Page, identity: string): Child[] {
  const session = identity === "sign-in" ? undefined : liveSession().value;
  // The address is the route, so the link cannot point at an anchor.
  const skip = (event: Event) => {
    event.preventDefault();
    document.querySelector("h1")?.focus();
  };
  const logo = tag("svg", { viewBox: "0 0 24 24", "aria-hidden": true }, tag("path", { d: ratchet }));
  const tools = [
    session && freshness(),
    session?.role === "reader" && badge("read-only"),
    themeToggle(),
    session && token.get() !== null && button("Sign out", () => useToken(null)),
  ];
  const heading = tag(
    "header",
    { class: "heading" },
    page.parent && tag("nav", { "aria-label": "Breadcrumb" }, page.parent),
    tag("h1", { tabindex: -1 }, page.title),
    tag("div", { class: "about" }, page.about),
    page.tools,
  );
  return [
    link(location.hash || "#/", "Skip to the content", { class: "skip", onclick: skip }),
    tag(
      "header",
      { class: "bar" },
      tag("span", { class: "brand" }, logo, "Pawl"),
      session && navigation(),
      tag("div", { class: "buttons" }, tools),
    ),
    tag(
      "main",
      { key: identity, class: session && liveStatus().failure && "stale" },
      session && outage(),
      heading,
      page.body,
    ),
    session && footer(session),
    dialog(),
    toast(),
  ];
}
