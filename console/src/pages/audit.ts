import { type AuditEntry, liveAudit } from "../api/status";
import { tag } from "../core/tree";
import { card, empty, moment, type Page } from "../parts/basics";
import { paged, table } from "../parts/table";

export function auditPage(): Page {
  const show = (entries: AuditEntry[]) =>
    table(entries, ({ id }) => id, [
      ["Time", ({ time }) => moment(time)],
      ["Actor", ({ actor }) => actor],
      ["Action", ({ action }) => tag("span", { class: "name" }, action)],
      ["Target", ({ target }) => target, "text"],
      ["Detail", ({ detail }) => detail, "text"],
      ["Note", ({ note }) => note, "text"],
    ]);
  return {
    title: "Audit log",
    about: "Who changed what, and who looked at a payload.",
    body: card("Newest first", null, paged(liveAudit, show, empty("Nothing is recorded here"))),
  };
}
