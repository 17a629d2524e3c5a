import {
  type Definition,
  type DefinitionDetail,
  type Instance,
  liveDefinition,
  liveDefinitions,
  liveInstances,
} from "../api/processes";
import { diagramCard, nameOf } from "../bpmn/drawing";
import { counted } from "../core/format";
import { changeQuery, hash, route } from "../core/route";
import { type Child, tag, type Tree } from "../core/tree";
import { ago, badge, card, code, count, empty, link, muted, type Page } from "../parts/basics";
import { checkbox, field, form, select } from "../parts/fields";
import { loaded } from "../parts/loaded";
import { paged, table } from "../parts/table";
import { instanceBadge, instanceLink, instancePage } from "./instance";

const states = ["active", "suspended", "completed", "cancelled"];
const titleOf = ({ name, key }: Definition) => (name?.trim() ? name : key);

function definitionTable(definitions: Definition[]): Tree {
  const name = (one: Definition) => [
    link(hash(["processes", one.id]), titleOf(one), { class: "name" }),
    one.suspended && [" ", badge("suspended")],
  ];
  return table(definitions, ({ id }) => id, [
    ["Process", name, "text"],
    ["Key", ({ key }) => code(key)],
    ["Version", ({ version }) => version, "number"],
    ["Instances", ({ id, active }) => count(active, hash(["processes", id])), "number"],
    [
      "Incidents",
      ({ id, incidents }) => count(incidents, hash(["processes", id], { incident: "true" }), "bad"),
      "number",
    ],
    ["Deployed", ({ deployed }) => ago(deployed), "number"],
  ]);
}

/** An older version is left out once nothing runs on it. */
function definitionsCard(all: Definition[]): Tree {
  if (all.length === 0) {
    const hint = [
      "List BPMN files under ",
      code("processes"),
      " in the settings, or run ",
      code("pawl process deploy"),
    ];
    return empty("No processes", hint, ".");
  }
  const { versions } = route().query;
  const current = all.filter(({ key, active }, index) => active > 0 || all[index - 1]?.key !== key);
  const onchange = (event: Event) =>
    changeQuery({ versions: (event.target as HTMLInputElement).checked ? "all" : null });
  const toggle = checkbox("Older versions too", "versions", { checked: versions === "all", onchange });
  return card(
    "Definitions",
    current.length < all.length && toggle,
    definitionTable(versions === "all" ? all : current),
  );
}

function activitySelect({ diagram, activities }: DefinitionDetail, chosen: string): Tree {
  const onchange = (event: Event) =>
    changeQuery({ activity: (event.target as HTMLSelectElement).value || null, after: null });
  const options = [...new Set(["", ...Object.keys(activities).sort(), chosen])].map((value) =>
    tag("option", { key: value, value, selected: value === chosen }, value ? nameOf(diagram, value) : "any"),
  );
  const control = tag("select", { name: "activity", onchange, "aria-label": "Activity" }, options);
  return tag("label", { class: "field" }, tag("span", {}, "Activity"), control);
}

function instanceTable(instances: Instance[], withProcess: boolean): Tree {
  const process = ({ definition, key, version }: Instance) => [
    link(hash(["processes", definition]), key),
    muted(` version ${version}`),
  ];
  return table(instances, ({ id }) => id, [
    ["Instance", ({ id }) => instanceLink(id)],
    ["State", instanceBadge],
    withProcess && ["Process", process],
    ["Business key", (instance) => code(instance.business_key), "text"],
    ["Started", ({ started }) => ago(started), "number"],
    ["Ended", ({ ended }) => ago(ended), "number"],
  ]);
}

/** Those of one definition, or of all. */
function instancesCard(definition?: DefinitionDetail): Tree {
  const { state, activity, incident, business_key: key } = route().query;
  const choose = (name: string, value: string) => changeQuery({ [name]: value || null, after: null });
  const onchange = (event: Event) => choose("incident", (event.target as HTMLInputElement).checked ? "true" : "");
  const filters = form(
    { class: "filters", role: "search" },
    (entries) => choose("business_key", entries("business_key")),
    select("State", ["", ...states], state ?? "", (value) => choose("state", value)),
    definition && activitySelect(definition, activity ?? ""),
    field("Business key", "business_key", { value: key ?? "" }),
    tag("button", { type: "submit" }, "Find"),
    checkbox("Has an incident", "incident", { checked: incident === "true", onchange }),
  );
  const list = paged(
    (page) => liveInstances({ definition: definition?.id, state, activity, incident, business_key: key, ...page }),
    (instances) => instanceTable(instances, !definition),
    empty("No instances match", "One that has ended is listed only while ", code("keep.processes"), " lasts."),
  );
  return card("Instances", muted("Newest first"), filters, list);
}

// Under a tall diagram, the list that a count has just filtered would be out of sight.
function showInstances(): void {
  const top = document.querySelector(".filters")?.getBoundingClientRect().top ?? 0;
  if (top > innerHeight * 0.7) scrollBy(0, top - innerHeight * 0.6);
}

function definitionDetails(definition: DefinitionDetail): Child {
  const href = (activity: string, of: string) =>
    hash(["processes", definition.id], { activity, incident: of === "incidents" ? "true" : null });
  const counts = new Map(Object.entries(definition.activities));
  return [
    diagramCard(definition.diagram, { counts, href, onFollow: showInstances, chosen: route().query.activity }),
    instancesCard(definition),
  ];
}

function definitionPage(id: string): Page {
  const definition = liveDefinition(id);
  const { value } = definition;
  return {
    title: value ? titleOf(value) : "Process",
    parent: link(hash(["processes"]), "Processes"),
    about: value && [
      value.suspended && [badge("suspended"), " "],
      code(value.key),
      ` · version ${value.version} · ${counted(value.active, "open instance")} · deployed `,
      ago(value.deployed),
    ],
    body: loaded(definition, definitionDetails, empty("There is no such process")),
  };
}

/** `path` is what follows "processes". */
export function processesPage([definition, instance]: string[]): Page {
  if (instance !== undefined) return instancePage(instance);
  if (definition === "instances")
    return { title: "All instances", parent: link(hash(["processes"]), "Processes"), body: instancesCard() };
  if (definition !== undefined) return definitionPage(definition);
  return {
    title: "Processes",
    tools: link(hash(["processes", "instances"]), "Find an instance"),
    body: loaded(liveDefinitions(), ({ items }) => definitionsCard(items)),
  };
}
