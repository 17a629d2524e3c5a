import { liveFindings } from "../api/status";
import { clock } from "../core/format";
import { refresh } from "../core/live";
import { button, card, empty, muted, type Page } from "../parts/basics";
import { findingList } from "../parts/findings";
import { loaded } from "../parts/loaded";

export function doctorPage(): Page {
  const findings = liveFindings();
  const healthy = empty("Nothing to report", "Every check has passed.");
  return {
    title: "Doctor",
    about: "What is stuck and why, with the command to run next.",
    tools: button("Check again", refresh),
    body: card(
      "Worst first",
      findings.receivedAt && muted(`Checked at ${clock(findings.receivedAt)}`),
      loaded(findings, ({ items }) => (items.length > 0 ? findingList(items, true) : healthy)),
    ),
  };
}
