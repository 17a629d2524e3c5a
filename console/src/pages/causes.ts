// Dead letters and incidents, grouped by cause. The two differ in little but their words.

import { mayChange, type Staged } from "../api/status";
import { type Cause, liveCauses } from "../api/work";
import { counted, grouped } from "../core/format";
import { hash } from "../core/route";
import { type Child, tag } from "../core/tree";
import { ago, buttons, card, code, count, empty, facts, link, muted, type Page } from "../parts/basics";
import { action } from "../parts/dialog";
import { loaded } from "../parts/loaded";
import { type Choice, discard, replay, retry } from "../parts/repairs";
import { stagedCard } from "../parts/staged";
import { table } from "../parts/table";

export interface Filter extends Record<string, string | undefined> {
  pipeline?: string;
  type?: string;
  class?: string;
  cause?: string;
}

export interface Failures {
  path: "dead-letters" | "incidents";
  title: string;
  noun: string;
  about: string;
  owner: string;
  staged: Staged["action"];
  /** Keeps what the API can choose these by. It takes an empty cause for any, so the count to confirm must too. */
  filterOf: (from: Pick<Filter, "pipeline" | "type" | "class" | "cause">) => Filter;
  repairs: (choose: () => Choice) => Child;
}

export const deadLetters: Failures = {
  path: "dead-letters",
  title: "Dead letters",
  noun: "dead letter",
  about: "Records that a pipeline has set aside.",
  owner: "Pipeline",
  staged: "dlq replay",
  filterOf: (from) => ({ pipeline: from.pipeline, class: from.class, cause: from.cause || undefined }),
  repairs: (choose) => [
    action("Replay", () => replay(choose())),
    action("Discard", () => discard(choose()), { class: "danger" }),
  ],
};

export const incidents: Failures = {
  path: "incidents",
  title: "Incidents",
  noun: "incident",
  about: "Jobs that have no attempts left.",
  owner: "Job type",
  staged: "incident retry",
  filterOf: (from) => ({ type: from.type, cause: from.cause || undefined }),
  repairs: (choose) => action("Retry", () => retry(choose())),
};

const mostCauses = 1000;

function describe(kind: Failures, filter: Filter): Child {
  const cause = filter.cause !== undefined && code(filter.cause);
  return facts({ [kind.owner]: filter.pipeline ?? filter.type, Class: filter.class, Cause: cause });
}

function choiceOf(kind: Failures, filter: Filter, causes: Cause[]): Choice {
  const given = Object.entries(filter).filter(([, value]) => value !== undefined);
  const chosen = causes.filter((cause) => given.every(([name, value]) => kind.filterOf(cause)[name] === value));
  const total = chosen.reduce((sum, cause) => sum + cause.count, 0);
  const exact = total > 0 && (causes.length < mostCauses || filter.cause !== undefined);
  return {
    filter: given.length > 0 ? filter : { all: true },
    name: exact ? counted(total, kind.noun) : `all such ${kind.noun}s`,
    description: describe(kind, filter),
    several: true,
    total: exact ? total : undefined,
  };
}

function causeTable(kind: Failures, causes: Cause[]): Child {
  if (causes.length === 0) return empty(`No ${kind.noun}s`, "Nothing is waiting to be repaired.");
  const members = (cause: Cause) =>
    link(hash([kind.path, "members"], kind.filterOf(cause)), cause.cause || "(none given)");
  const repairs = (cause: Cause) => buttons(kind.repairs(() => choiceOf(kind, kind.filterOf(cause), causes)));
  return table(causes, (cause) => JSON.stringify([cause.pipeline, cause.type, cause.class, cause.cause]), [
    ["Count", (cause) => tag("strong", {}, grouped(cause.count)), "number"],
    ["Cause", members, "text"],
    [kind.owner, (cause) => cause.pipeline ?? cause.type],
    ["Class", (cause) => muted(cause.class)],
    kind === deadLetters && ["Queued", (cause) => count(cause.queued), "number"],
    ["First", (cause) => ago(cause.first_failure), "number"],
    ["Last", (cause) => ago(cause.last_failure), "number"],
    mayChange() && ["Actions", repairs, "actions"],
  ]);
}

export function causesPage(kind: Failures): Page {
  const causes = liveCauses(kind.path);
  const known = causes.value?.items.length ?? 0;
  const tools = known > 0 && link(hash([kind.path, "members"]), `All ${kind.noun}s`);
  return {
    title: kind.title,
    about: kind.about,
    body: [
      stagedCard(kind.staged),
      card(
        "By cause",
        tools,
        loaded(causes, ({ items }) => causeTable(kind, items)),
      ),
      known >= mostCauses && muted(`These are the ${grouped(mostCauses)} largest causes.`),
    ],
  };
}

/** The page of those that `filter` chooses, of which `list` shows some. */
export function membersPage(kind: Failures, filter: Filter, list: Child): Page {
  const choice = choiceOf(kind, filter, liveCauses(kind.path).value?.items ?? []);
  const all = "all" in choice.filter;
  return {
    title: all ? `All ${kind.noun}s` : `${kind.title} of ${filter.pipeline ?? filter.type ?? "one cause"}`,
    parent: link(hash([kind.path]), kind.title),
    body: [
      stagedCard(kind.staged),
      card(
        "Chosen",
        buttons(
          muted(choice.name),
          kind.repairs(() => choice),
        ),
        choice.description,
      ),
      card("Oldest first", null, list),
    ],
  };
}
