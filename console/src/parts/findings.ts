import { type Finding, liveStatus, named } from "../api/status";

import { hash, route } from "../core/route";
import { type Child, tag, type Tree } from "../core/tree";
import { badge, link, muted } from "./basics";
import { command } from "./copy";

// The page on which the console does what the finding's command does, or else that of its subject.
function remedy({ next, subject }: Finding): Child {
  const go = (text: string, href: string) => link(href, text, { class: "remedy" });
  const [, noun] = next.split(" ");
  const type = /^job:(.*)/.exec(subject)?.[1];
  if (noun === "dlq") return go("Dead letters", hash(["dead-letters"]));
  if (noun === "incident") return go("Incidents", hash(["incidents"]));
  if (noun === "job" || type) return go("Jobs", hash(["jobs"], { type, state: /--state (\w+)/.exec(next)?.[1] }));
  const pipeline = named(liveStatus().value?.pipelines ?? {}, subject);
  return pipeline && route().path[0] !== "pipelines" && go("Pipeline", hash(["pipelines", subject]));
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
        tag("p", {}, tag("strong", {}, finding.subject), " ", finding.summary),
        !withEvidence && finding.severity === "problem" && muted(finding.evidence[0]),
        withEvidence && [tag("ul", { class: "evidence" }, evidence), finding.next !== "" && command(finding.next)],
      ),
      remedy(finding) ?? (!withEvidence && link(hash(["doctor"]), "Evidence", { class: "remedy" })),
    );
  };
  return tag("ul", { class: "items" }, findings.map(item));
}
