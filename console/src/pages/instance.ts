import {
  type Counts,
  type Diagram,
  type Instance,
  type InstanceDetail,
  liveDefinition,
  liveInstance,
  type Passage,
  type Wait,
} from "../api/processes";
import { mayChange } from "../api/status";
import { diagramCard, nameOf } from "../bpmn/drawing";
import { duration, grouped } from "../core/format";
import { address, changeQuery, hash, route } from "../core/route";
import { type Child, tag, type Tree } from "../core/tree";
import { badge, button, buttons, card, code, empty, facts, link, moment, muted, type Page } from "../parts/basics";
import { action, type Question } from "../parts/dialog";
import { loaded } from "../parts/loaded";
import { retry } from "../parts/repairs";
import { table } from "../parts/table";
import { variablesCard } from "../parts/variables";

/** One stay of a token at an activity. */
interface Visit {
  serial: number;
  start: Passage;
  end?: Passage;
}

const recentVisits = 50;
// A definition's diagram never changes.
const diagramPeriodMs = 600_000;
const tones = { active: "busy", suspended: "warning", completed: "good", cancelled: "quiet" } as const;

const awaited: Record<Wait["kind"], string> = {
  async: "Its turn",
  timer: "A timer",
  delegate: "The delegate",
  external: "A worker of",
  user: "A user",
  message: "The message",
  incident: "A repair",
};

const changes = {
  Suspend: { past: "suspended", effect: "Its jobs, tasks and messages are held back until it is resumed." },
  Resume: { past: "resumed", effect: "Its jobs run as soon as they are due, and its tasks and messages are taken." },
  Cancel: { past: "cancelled", effect: "It ends where it is, and so do the instances that it has called." },
};

export const instanceBadge = ({ state }: Instance) => badge(state, tones[state]);
export const instanceLink = (id: string) =>
  link(hash(["processes", "instances", id]), code(id), { "aria-label": `Instance ${id}` });

function change(verb: keyof typeof changes, { id, key, business_key: businessKey }: Instance): Question {
  const { past, effect } = changes[verb];
  return {
    title: `${verb} this instance?`,
    verb: `${verb} instance`,
    body: [facts({ Process: key, Instance: code(id), Key: businessKey && code(businessKey) }), tag("p", {}, effect)],
    loss: verb === "Cancel" ? "I understand that a cancelled instance can never go on" : undefined,
    async perform(send) {
      await send(address(["instances", id, verb.toLowerCase()]));
      return `The instance is ${past}.`;
    },
  };
}

function instanceActions(instance: Instance): Child {
  if (instance.ended !== null) return null;
  const toggle = instance.state === "suspended" ? "Resume" : "Suspend";
  return buttons(
    action(toggle, () => change(toggle, instance)),
    action("Cancel", () => change("Cancel", instance), { class: "danger" }),
  );
}

function countsOf({ activities, waits }: InstanceDetail): Map<string, Counts> {
  const counts = new Map<string, Counts>();
  const add = (activity: string, of: keyof Counts) => {
    const here = counts.get(activity) ?? { tokens: 0, incidents: 0 };
    counts.set(activity, { ...here, [of]: here[of] + 1 });
  };
  for (const activity of activities) add(activity, "tokens");
  for (const { activity, state } of waits) if (state === "incident") add(activity, "incidents");
  return counts;
}

function waitTable(waits: Wait[], diagram?: Diagram): Tree {
  const what = ({ kind, name }: Wait) => [
    awaited[kind],
    ["delegate", "external", "message"].includes(kind) && [" ", code(name)],
  ];
  const jobLink = ({ job }: Wait) => job !== null && link(hash(["jobs", job]), job, { "aria-label": `Job ${job}` });
  const repair = ({ job, state }: Wait) => {
    if (job === null || state !== "incident") return null;
    const question = () => retry({ filter: { ids: [job] }, name: `job ${job}` });
    return buttons(action("Retry", question, { "aria-label": `Retry job ${job}` }));
  };
  return table(waits, ({ id }) => id, [
    ["Activity", ({ activity }) => tag("span", { class: "name", title: activity }, nameOf(diagram, activity))],
    ["Waits for", what],
    ["Job", jobLink],
    ["State", ({ state }) => state !== null && badge(state)],
    ["Last cause", ({ cause }) => cause, "text"],
    mayChange() && ["Actions", repair, "actions"],
  ]);
}

/** An end belongs to the oldest open visit of its activity. A long history has lost its first starts. */
function visitsIn(history: Passage[]): Visit[] {
  const visits: Visit[] = [];
  const open = new Map<string, Visit[]>();
  for (const passage of history) {
    const waiting = open.get(`${passage.type} ${passage.activity}`) ?? [];
    open.set(`${passage.type} ${passage.activity}`, waiting);
    if (passage.event === "start") {
      const visit = { serial: visits.length, start: passage };
      visits.push(visit);
      waiting.push(visit);
    } else {
      const visit = waiting.shift();
      if (visit) visit.end = passage;
    }
  }
  return visits;
}

function took({ start, end }: Visit): string {
  const ms = Math.max((end ? Date.parse(end.time) : Date.now()) - Date.parse(start.time), 0);
  return ms < 1000 ? `${ms} ms` : duration(ms / 1000);
}

function historyCard(history: Passage[], diagram?: Diagram): Tree {
  const visits = visitsIn(history);
  if (visits.length === 0) return card("History", null, empty("No activity has started yet"));
  const whole = route().query.history === "all";
  const toggle = button(whole ? `Show the last ${recentVisits}` : `Show all ${grouped(visits.length)}`, () =>
    changeQuery({ history: whole ? null : "all" }),
  );
  const outcome = ({ end }: Visit) =>
    end ? badge(end.event === "end" ? "done" : "cancelled") : badge("active", "busy");
  const rows = table(whole ? visits : visits.slice(-recentVisits), ({ serial }) => serial, [
    ["Activity", ({ start }) => tag("span", { title: start.activity }, nameOf(diagram, start.activity)), "text"],
    ["Type", ({ start }) => muted(start.type.replace(/[A-Z]/g, " $&").toLowerCase())],
    ["State", outcome],
    ["Started", ({ start }) => moment(start.time), "number"],
    ["Time there", took, "number"],
  ]);
  return card("History", visits.length > recentVisits && toggle, rows);
}

function details(instance: InstanceDetail): Child {
  const { id, waits, history, parent, called, ended } = instance;
  const definition = liveDefinition(instance.definition, diagramPeriodMs);
  const diagram = definition.value?.diagram;
  const calls = called.map((one) => tag("div", {}, instanceLink(one.id), " ", muted(one.definition.split(":")[0])));
  const known = facts({
    Id: code(id),
    Process: [link(hash(["processes", instance.definition]), instance.key), muted(` version ${instance.version}`)],
    "Business key": instance.business_key ? code(instance.business_key) : null,
    Started: moment(instance.started),
    Ended: ended && moment(ended),
    "Called by": parent ? instanceLink(parent) : null,
    "Has called": calls.length > 0 && calls,
  });
  return [
    loaded(definition, (value) => diagramCard(value.diagram, { counts: countsOf(instance), history })),
    waits.length > 0 && card("Waits", null, waitTable(waits, diagram)),
    card("Instance", null, known),
    variablesCard(instance),
    historyCard(history, diagram),
  ];
}

export function instancePage(id: string): Page {
  const instance = liveInstance(id);
  const { value } = instance;
  const gone = empty(
    "There is no such instance",
    "One that has ended stays only while ",
    code("keep.processes"),
    " lasts.",
  );
  return {
    title: `Instance ${value?.business_key ? value.business_key : id}`,
    parent: value ? link(hash(["processes", value.definition]), value.key) : link(hash(["processes"]), "Processes"),
    about: value && instanceBadge(value),
    tools: value && instanceActions(value),
    body: loaded(instance, details, gone),
  };
}
