import { type Finding, liveFindings, liveStatus, liveTopology, type Status } from "../api/status";
import { historyCard } from "../charts/history";
import { counted } from "../core/format";
import { hash } from "../core/route";
import type { Child } from "../core/tree";
import { diagram } from "../diagram/diagram";
import { card, code, empty, link, notice, type Page } from "../parts/basics";
import { findingList } from "../parts/findings";
import { loaded } from "../parts/loaded";
import { jobTypeTable, pipelineTable } from "../parts/runners";
import { stagedCard } from "../parts/staged";

const mostFindings = 4;

function worstFindings(findings: Finding[]): Child {
  const serious = findings.filter(({ severity }) => severity !== "note");
  const all = findings.length > 0 && link(hash(["doctor"]), `${counted(findings.length, "finding")} with evidence`);
  if (serious.length === 0) return notice("good", "The doctor finds nothing that needs attention. ", all);
  return card("Needs attention", all, findingList(serious.slice(0, mostFindings), false));
}

function system(status: Status): Child {
  const [pipelines, types] = [Object.keys(status.pipelines), Object.keys(status.jobs)];
  if (pipelines.length + types.length === 0) {
    return card("Flow", null, empty("There are no pipelines or job types", "Begin with ", code("pawl init FILE"), "."));
  }
  return [
    card(
      "Flow",
      null,
      loaded(liveTopology(), (topology) => diagram(topology, status)),
    ),
    historyCard(status),
    pipelines.length > 0 && card("Pipelines", null, pipelineTable(status.pipelines)),
    types.length > 0 && card("Job types", null, jobTypeTable(status.jobs)),
  ];
}

export function overviewPage(): Page {
  const findings = liveFindings();
  const status = liveStatus();
  // An old all-clear would mislead. While the store is down, the doctor still answers, and says so.
  const doctor: typeof findings = findings.failure ? { failure: findings.failure } : findings;
  const credible = !status.failure || (status.failure.status !== 0 && doctor.value?.items[0]?.severity === "problem");
  return {
    title: "Overview",
    body: [credible && loaded(doctor, ({ items }) => worstFindings(items)), stagedCard(), loaded(status, system)],
  };
}
