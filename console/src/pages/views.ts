import { type Diff, liveVersions, type Version } from "../api/log";
import { mayChange } from "../api/status";
import { bytes, capitalized, counted, duration, grouped, nothing, perSecond } from "../core/format";
import { failureOf, post } from "../core/http";
import { parseExactly } from "../core/json";
import { address, hash, pageState } from "../core/route";
import { redraw } from "../core/screen";
import { type Child, tag } from "../core/tree";
import { badge, button, buttons, card, code, count, empty, link, muted, notice, type Page } from "../parts/basics";
import { action, type Question } from "../parts/dialog";
import { checkbox } from "../parts/fields";
import { loaded } from "../parts/loaded";
import { stateOf } from "../parts/runners";
import { table } from "../parts/table";
import { diffReport } from "./diff";

interface Comparison {
  diff?: Diff;
  error?: string;
}

const samples = 20;
const comparisons = pageState<Comparison>();

async function compare({ view, version }: Version): Promise<void> {
  const comparison: Comparison = {};
  comparisons.set(view, comparison);
  redraw();
  try {
    comparison.diff = await post<Diff>(address(["views", view, "diff"]), { version, samples }, parseExactly);
  } catch (thrown) {
    comparison.error = capitalized(failureOf(thrown).message);
  }
  redraw();
}

function switchTo({ view, version }: Version): Question {
  return {
    title: `Switch ${view} to ${version}?`,
    verb: "Switch",
    body: [
      tag("p", {}, "Readers see the new version from their next query on. Both keep running, so you can switch back."),
      checkbox("Even if it is behind, or has dead letters", "force"),
      checkbox("Even if its columns differ, which can break readers", "columns"),
    ],
    async perform(send, entries) {
      const options = { force: Boolean(entries("force")), change_columns: Boolean(entries("columns")) };
      await send(address(["views", view, "switch"]), { version, ...options });
      return `${version} now serves ${view}.`;
    },
  };
}

function versionActions(version: Version): Child {
  if (version.serving) return null;
  const label = { "aria-label": `Diff ${version.version}` };
  return buttons(
    button("Diff", () => void compare(version), label),
    action("Switch", () => switchTo(version), { "aria-label": `Switch to ${version.version}` }),
  );
}

function catchingUp({ lag, seconds_to_catch_up: seconds }: Version): Child {
  if (lag === 0) return muted("caught up");
  return seconds === null ? muted(nothing) : `in ${duration(seconds)}`;
}

function versionTable(versions: Version[]): Child {
  const name = ({ version }: Version) => link(hash(["pipelines", version]), version, { class: "name" });
  const letters = ({ version }: Version) => hash(["dead-letters", "members"], { pipeline: version });
  return table(versions, ({ version }) => version, [
    ["Version", (version) => [name(version), " ", version.serving && badge("serving", "busy")]],
    ["State", stateOf, "text"],
    ["Position", ({ position }) => grouped(position), "number"],
    ["Lag", ({ lag, lag_unit: unit }) => (lag && unit === "bytes" ? bytes(lag) : count(lag)), "number"],
    ["Rate", ({ rate }) => perSecond(rate), "number"],
    ["Catches up", catchingUp, "number"],
    ["Dead letters", (version) => count(version.dead_letters, letters(version), "bad"), "number"],
    mayChange() && ["Actions", versionActions, "actions"],
  ]);
}

function comparisonCard(view: string): Child {
  const comparison = comparisons.get(view);
  if (!comparison) return null;
  const { diff, error } = comparison;
  return card(
    `Diff of ${view}`,
    diff && muted(`${diff.old} against ${diff.new}, both after ${counted(diff.position, "record")}`),
    error !== undefined && notice("bad", error),
    diff ? diffReport(diff) : !error && tag("div", { class: "loading", role: "status" }, "Comparing at one position…"),
  );
}

function views(versions: Version[]): Child {
  const names = [...new Set(versions.map(({ view }) => view))];
  if (names.length === 0)
    return empty("No views", "List pipelines as versions under ", code("views"), " in the settings.");
  return names.map((name) => [
    card(name, null, versionTable(versions.filter(({ view }) => view === name))),
    comparisonCard(name),
  ]);
}

export function viewsPage(): Page {
  return {
    title: "Views",
    about: "One version serves, while the others are built beside it. A diff shows rows, and is audited.",
    body: loaded(liveVersions(), ({ items }) => views(items)),
  };
}
