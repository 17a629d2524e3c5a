import type { Finding } from "../api/status";
import { capitalized } from "../core/format";
import { hash } from "../core/route";
import { type Child, tag, type Tree } from "../core/tree";
import { badge, link } from "./basics";
import { command } from "./copy";

// The page on which the console does what the finding's command does.
function remedy({ next, subject }: Finding): Child {
  const option = (name: string) => new RegExp(`--${name} ([\\w.-]+)`).exec(next)?.[1];
  const go = (text: string, href: string) => link(href, text, { class: "remedy" });
  switch (next.split(" ")[1]) {
    case "dlq":
      return go("Dead letters", hash(["dead-letters"]));
    case "incident":
      return go("Incidents", hash(["incidents"]));
    case "job":
      return go("Jobs", hash(["jobs"], { type: option("type"), state: option("state") }));
    case "pipeline":
      return go("Pipeline", hash(["pipelines", subject]));
    case "topic":
      return go("Topics", hash(["topics"]));
    case "view":
      return go("Views", hash(["views"]));
    default:
      return null;
  }
}

export function findingList(findings: Finding[], withEvidence: boolean): Tree {
  const item = (finding: Finding) => {
    const evidence = finding.evidence.map((line) => tag("li", {}, line));
    return tag(
      "li",
      { key: `${finding.check} ${finding.subject}`, class: "finding" },
      badge(finding.severity),
      tag(
        "div",
        {},
        tag("p", {}, tag("strong", {}, finding.subject), " ", capitalized(finding.summary)),
        withEvidence && [tag("ul", { class: "evidence" }, evidence), finding.next !== "" && command(finding.next)],
      ),
      remedy(finding) ?? (!withEvidence && link(hash(["doctor"]), "Evidence", { class: "remedy" })),
    );
  };
  return tag("ul", { class: "items" }, findings.map(item));
}
