import { liveFindings, liveStatus, named, type Pipeline, type Status } from "../api/status";
import { historyCard } from "../charts/history";
import { compact, grouped, nothing, perSecond } from "../core/format";
import { hash } from "../core/route";
import type { Child } from "../core/tree";
import { ago, badge, card, count, empty, facts, figures, link, notice, type Page } from "../parts/basics";
import { findingList } from "../parts/findings";
import { loaded } from "../parts/loaded";
import { lagOf, pipelineActions, pipelineRate, runnerTone } from "../parts/runners";

function details(name: string, pipeline: Pipeline, status: Status): Child {
  const findings = liveFindings().value?.items.filter(({ subject }) => subject === name) ?? [];
  const letters = hash(["dead-letters", "members"], { pipeline: name });
  const now = [
    figures({
      Rate: perSecond(pipelineRate(name)),
      Lag: lagOf(pipeline) ?? nothing,
      Parked: count(pipeline.parked, undefined, "warning"),
      "Dead letters": count(pipeline.dead_letters, letters, "bad"),
      "Failures in a row": count(pipeline.failures_in_a_row, undefined, "bad"),
    }),
    facts({
      "Last poll": ago(pipeline.last_poll),
      "Last commit": ago(pipeline.last_commit),
      "Oldest waiting": pipeline.oldest_waiting && ago(pipeline.oldest_waiting),
      "Files behind": pipeline.lag_files !== null && grouped(pipeline.lag_files),
      "Records in memory": grouped(pipeline.queue_depth),
      "Busy workers": pipeline.workers > 0 && `${pipeline.busy_workers} of ${pipeline.workers}`,
      "Dead letters a minute": compact(pipeline.dead_letters_per_minute),
      Nodes: grouped(pipeline.nodes),
    }),
  ];
  const totals = figures({
    Read: count(pipeline.read),
    Done: count(pipeline.done),
    Duplicate: count(pipeline.duplicate),
    Ignored: count(pipeline.ignored),
    Dead: count(pipeline.dead),
  });
  return [
    pipeline.reason && notice(runnerTone(pipeline), pipeline.reason),
    findings.length > 0 && card("Findings", null, findingList(findings, true)),
    card("Now", null, now),
    historyCard({ ...status, pipelines: { [name]: pipeline }, jobs: {} }),
    card("Totals", null, totals),
  ];
}

export function pipelinePage(name: string): Page {
  const status = liveStatus();
  const pipeline = status.value && named(status.value.pipelines, name);
  return {
    title: name,
    parent: link(hash([]), "Overview"),
    about: pipeline && badge(pipeline.state, runnerTone(pipeline)),
    tools: pipeline && pipelineActions(name, pipeline),
    body: loaded(status, (value) => (pipeline ? details(name, pipeline, value) : empty("There is no such pipeline"))),
  };
}
