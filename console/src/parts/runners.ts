// The tables of pipelines and of job types.

import { type Change, type JobType, liveHistory, mayChange, type Pipeline, type Runner } from "../api/status";
import { currentRate, doneOf, readOf } from "../charts/series";
import { bytes, capitalized, grouped, nothing, perSecond } from "../core/format";
import { address, hash } from "../core/route";
import { type Child, tag, type Tree } from "../core/tree";
import { ago, badge, buttons, count, link, muted, type Tone, toneOf } from "./basics";
import { action } from "./dialog";
import { changeJobType } from "./repairs";
import { type Column, table } from "./table";

const pipelineChanges = {
  Pause: "Nothing commits once it is paused, also across restarts. It first waits for a handler's open calls.",
  Resume: "It goes on from its checkpoint. One that has failed is started again.",
  Skip: "The record that it is stuck at, or else its first parked one, is set aside as a dead letter, which you can replay.",
};

export function pipelineActions(name: string, pipeline: Pipeline): Tree {
  const change = (verb: keyof typeof pipelineChanges) => {
    const title = verb === "Skip" ? `Skip a record of ${name}` : `${verb} ${name}`;
    const question = () => ({
      title: `${title}?`,
      verb,
      body: tag("p", {}, pipelineChanges[verb]),
      async perform(send: (path: string) => Promise<Change>) {
        const { detail } = await send(address(["pipelines", name, verb.toLowerCase()]));
        return `${name}: ${detail}.`;
      },
    });
    return action(verb, question, { "aria-label": title });
  };
  const { state, parked, failures_in_a_row: failures } = pipeline;
  const stuck = parked > 0 || failures > 0 || state === "failed" || state === "stalled";
  return buttons(stuck && change("Skip"), change(state === "paused" || state === "failed" ? "Resume" : "Pause"));
}

export function lagOf(
  { lag_records: records, lag_bytes: size }: Pipeline,
  format: (records: number) => string = grouped,
): string | null {
  if (records !== null) return format(records);
  return size === null ? null : bytes(size);
}

/** One that runs and has a reason is waiting for something. */
export function runnerTone({ state, reason }: Pick<Runner, "state" | "reason">): Tone {
  return state === "running" && reason ? "warning" : toneOf(state);
}

export const pipelineRate = (name: string) => currentRate(liveHistory().value?.items ?? [], readOf(name));
export const jobRate = (type: string) => currentRate(liveHistory().value?.items ?? [], doneOf(type));

export function stateOf(runner: Pick<Runner, "state" | "reason">): Child {
  const reason = runner.reason && tag("span", { class: "reason", title: runner.reason }, runner.reason);
  return tag("div", { class: "state" }, badge(runner.state, runnerTone(runner)), reason);
}

export function pipelineTable(pipelines: Record<string, Pipeline>): Tree {
  const letters = (pipeline: string) => hash(["dead-letters", "members"], { pipeline });
  return table(Object.entries(pipelines), ([name]) => name, [
    ["Pipeline", ([name]) => link(hash(["pipelines", name]), name, { class: "name" })],
    ["State", ([, pipeline]) => stateOf(pipeline), "text"],
    ["Rate", ([name]) => perSecond(pipelineRate(name)), "number"],
    ["Lag", ([, pipeline]) => lagOf(pipeline) ?? muted(nothing), "number"],
    ["Done", ([, { done }]) => count(done), "number"],
    ["Parked", ([, { parked }]) => count(parked, undefined, "warning"), "number"],
    ["Dead letters", ([name, pipeline]) => count(pipeline.dead_letters, letters(name), "bad"), "number"],
    ["Last commit", ([, pipeline]) => ago(pipeline.last_commit), "number"],
    mayChange() && ["Actions", ([name, pipeline]) => pipelineActions(name, pipeline), "actions"],
  ]);
}

export function jobTypeTable(types: Record<string, JobType>): Tree {
  type Entry = [string, JobType];
  const states = ["scheduled", "retrying", "blocked", "ready", "running", "suspended"] as const;
  const inState = (state: (typeof states)[number]): Column<Entry> => [
    capitalized(state),
    ([type, counts]) => count(counts[state], hash(["jobs"], { type, state })),
    "number",
  ];
  const toggle = ([type, { state }]: Entry) => {
    const verb = state === "suspended" ? "Resume" : "Suspend";
    return buttons(action(verb, () => changeJobType(verb, type), { "aria-label": `${verb} the job type ${type}` }));
  };
  const incidents = (type: string) => hash(["incidents", "members"], { type });
  return table<Entry>(Object.entries(types), ([type]) => type, [
    ["Type", ([type]) => link(hash(["jobs"], { type }), type, { class: "name" })],
    ["State", ([, type]) => stateOf(type), "text"],
    ["Rate", ([type]) => perSecond(jobRate(type)), "number"],
    ["Incoming", ([, { incoming }]) => count(incoming), "number"],
    ...states.map(inState),
    ["Overdue", ([, { overdue }]) => count(overdue, undefined, "warning"), "number"],
    ["Incidents", ([type, counts]) => count(counts.incidents, incidents(type), "bad"), "number"],
    ["Done", ([, { done }]) => count(done), "number"],
    mayChange() && ["Actions", toggle, "actions"],
  ]);
}
