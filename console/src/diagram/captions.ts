// What each node of the diagram says of itself.

import { named, type Status, type Topology } from "../api/status";
import { compact, perSecond, relative } from "../core/format";
import { hash } from "../core/route";
import type { Tone } from "../parts/basics";
import { jobRate, lagOf, pipelineRate, runnerTone } from "../parts/runners";

export interface Caption {
  href?: string;
  /** Only what runs has these. */
  state?: string;
  tone?: Tone;
  reason?: string | null;
  flowing?: boolean;
  figures?: string;
  trouble?: string;
}

const joined = (...parts: (string | false)[]) => parts.filter(Boolean).join(" · ");

export function captionOf({ kind, name }: Topology["nodes"][number], status: Status): Caption {
  const pipeline = kind === "pipeline" && named(status.pipelines, name);
  if (pipeline) {
    const [rate, lag] = [pipelineRate(name), lagOf(pipeline, compact)];
    return {
      href: hash(["pipelines", name]),
      state: pipeline.state,
      tone: runnerTone(pipeline),
      reason: pipeline.reason,
      flowing: pipeline.state === "running" && Boolean(rate),
      figures: joined(rate !== null && perSecond(rate), lag !== null && `lag ${lag}`),
      trouble: pipeline.dead_letters > 0 ? `${compact(pipeline.dead_letters)} dead` : undefined,
    };
  }
  const type = kind === "job" && named(status.jobs, name);
  if (type) {
    const rate = jobRate(name);
    return {
      href: hash(["jobs"], { type: name }),
      state: type.state,
      tone: runnerTone(type),
      reason: type.reason,
      flowing: type.state === "running" && Boolean(rate),
      figures: joined(rate !== null && perSecond(rate), `${compact(type.ready)} ready`),
      trouble: type.incidents > 0 ? `${compact(type.incidents)} failed` : undefined,
    };
  }
  if (kind === "schedule") {
    const next = named(status.schedules, name)?.next;
    return { href: hash(["jobs"]), figures: next ? `next ${relative(next)}` : undefined };
  }
  if (kind === "topic") return { href: hash(["topics", name]) };
  return kind === "view" ? { href: hash(["views"]) } : {};
}
