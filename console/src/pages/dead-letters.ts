import { mayChange } from "../api/status";
import { type DeadLetter, liveDeadLetter, liveDeadLetters } from "../api/work";
import { address, hash, route } from "../core/route";
import type { Child } from "../core/tree";
import { ago, badge, buttons, card, code, empty, facts, link, moment, type Page } from "../parts/basics";
import { action } from "../parts/dialog";
import { loaded } from "../parts/loaded";
import { payloadCard } from "../parts/payload";
import { discard, replay } from "../parts/repairs";
import { paged, table } from "../parts/table";
import { deadLetters, membersPage } from "./causes";

function standing({ queued, replayable }: DeadLetter): Child {
  if (queued) return badge("queued");
  return !replayable && badge("not replayable");
}

function repairs({ id, replayable, queued }: DeadLetter): Child {
  const choice = { filter: { ids: [id] }, name: `dead letter ${id}` };
  return buttons(
    replayable && !queued && action("Replay", () => replay(choice), { "aria-label": `Replay ${choice.name}` }),
    action("Discard", () => discard(choice), { class: "danger", "aria-label": `Discard ${choice.name}` }),
  );
}

export function deadLetterMembersPage(): Page {
  const filter = deadLetters.filterOf(route().query);
  const show = (letters: DeadLetter[]) =>
    table(letters, ({ id }) => id, [
      ["Id", ({ id }) => link(hash(["dead-letters", id]), id, { class: "name", "aria-label": `Dead letter ${id}` })],
      filter.pipeline === undefined && ["Pipeline", ({ pipeline }) => pipeline],
      [
        "Origin",
        (letter) => [code(letter.origin), " ", standing(letter)],
        filter.cause === undefined ? undefined : "text",
      ],
      filter.cause === undefined && ["Cause", ({ cause }) => cause, "text"],
      ["Attempts", ({ attempts }) => attempts, "number"],
      ["Last failure", (letter) => ago(letter.last_failure), "number"],
      mayChange() && ["Actions", repairs, "actions"],
    ]);
  const none = empty("No dead letters here", "Any that there were have been replayed or discarded.");
  return membersPage(
    deadLetters,
    filter,
    paged((page) => liveDeadLetters({ ...filter, ...page }), show, none),
  );
}

function details(letter: DeadLetter): Child {
  const { topic, partition, offset } = letter;
  const known = facts({
    Cause: link(hash(["dead-letters", "members"], deadLetters.filterOf(letter)), letter.cause),
    Pipeline: link(hash(["pipelines", letter.pipeline]), letter.pipeline),
    Class: letter.class,
    Origin: letter.origin && code(letter.origin),
    Topic: topic && link(hash(["topics", topic], { partition, offset }), topic),
    Group: letter.group,
    Attempts: letter.attempts,
    "First failure": moment(letter.first_failure),
    "Last failure": moment(letter.last_failure),
    Trace: letter.trace_id && code(letter.trace_id),
    Version: letter.version && code(letter.version),
  });
  return [card("Failure", null, known), payloadCard("Payload", address(["dead-letters", letter.id, "payload"]))];
}

export function deadLetterPage(id: string): Page {
  const letter = liveDeadLetter(id);
  return {
    title: `Dead letter ${id}`,
    parent: link(hash(["dead-letters"]), "Dead letters"),
    about: letter.value && standing(letter.value),
    tools: letter.value && repairs(letter.value),
    body: loaded(letter, details, empty("This dead letter is gone", "It was replayed with success, or discarded.")),
  };
}
