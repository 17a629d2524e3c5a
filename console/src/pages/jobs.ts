import { liveStatus, mayChange, type Status } from "../api/status";
import { type Job, liveJobs } from "../api/work";
import { changeQuery, hash, route } from "../core/route";
import { type Child, tag } from "../core/tree";
import { ago, badge, buttons, card, code, empty, facts, link, moment, type Page } from "../parts/basics";
import { action } from "../parts/dialog";
import { checkbox, field, form, select } from "../parts/fields";
import { loaded } from "../parts/loaded";
import { changeJobs } from "../parts/repairs";
import { jobTypeTable } from "../parts/runners";
import { paged, table } from "../parts/table";
import { incidents, membersPage } from "./causes";
import { jobActions } from "./job";

const states = ["scheduled", "retrying", "blocked", "ready", "running", "suspended", "incident", "done"];

function jobTable(jobs: Job[]): Child {
  return table(jobs, ({ id }) => id, [
    ["Id", ({ id }) => link(hash(["jobs", id]), id, { class: "name", "aria-label": `Job ${id}` })],
    ["Type", ({ type }) => type],
    ["State", ({ state }) => badge(state)],
    ["Key", (job) => code(job.business_key ?? job.unique_key ?? job.exclusive_key)],
    ["Last cause", ({ cause }) => cause, "text"],
    ["Priority", ({ priority }) => priority, "number"],
    ["Attempts", ({ attempts }) => attempts, "number"],
    ["Due", (job) => ago(job.run_at), "number"],
    mayChange() && ["Actions", jobActions, "actions"],
  ]);
}

export function incidentMembersPage(): Page {
  const filter = incidents.filterOf(route().query);
  const none = empty("No incidents here", "Any that there were have been retried or cancelled.");
  return membersPage(
    incidents,
    filter,
    paged((page) => liveJobs("incidents", { ...filter, ...page }), jobTable, none),
  );
}

function filters(types: string[]): Child {
  const { type = "", state = "", key = "", failed } = route().query;
  const choose = (name: string, value: string) => changeQuery({ [name]: value || null, after: null });
  const onchange = (event: Event) => choose("failed", (event.target as HTMLInputElement).checked ? "true" : "");
  return form(
    { class: "filters", role: "search" },
    (entries) => choose("key", entries("key")),
    select("Type", types, type, (value) => choose("type", value)),
    select("State", ["", ...states], state, (value) => choose("state", value)),
    field("Key", "key", { value: key, placeholder: "Business, exclusive or unique" }),
    tag("button", { type: "submit" }, "Find"),
    checkbox("Has failed", "failed", { checked: failed === "true", onchange }),
  );
}

// The API changes no jobs by `failed`, and takes a type alone for the type itself.
function bulkActions(): Child {
  const { type, state, key, failed } = route().query;
  if (failed !== undefined || (state ?? key) === undefined || state === "done") return null;
  const description = facts({ Type: type ?? "any", State: state ?? "any", Key: key && code(key) });
  const choice = { filter: { type, state, key }, name: "all jobs that match", description, several: true };
  return buttons(
    state !== "suspended" && action("Suspend all", () => changeJobs("Suspend", choice)),
    (state ?? "suspended") === "suspended" && action("Resume all", () => changeJobs("Resume", choice)),
    action("Cancel all", () => changeJobs("Cancel", choice), { class: "danger" }),
  );
}

function scheduleTable(schedules: Status["schedules"]): Child {
  const entries = Object.entries(schedules);
  if (entries.length === 0) return empty("No schedules", "Declare them under ", code("schedules"), " in the settings.");
  return table(entries, ([name]) => name, [
    ["Schedule", ([name]) => tag("span", { class: "name" }, name)],
    ["Job type", ([, { job }]) => link(hash(["jobs"], { type: job }), job), "text"],
    ["Next slot", ([, { next }]) => moment(next), "number"],
    ["Due", ([, { next }]) => ago(next), "number"],
  ]);
}

export function jobsPage(): Page {
  const { type, state, key, failed } = route().query;
  const status = liveStatus();
  const types = Object.keys(status.value?.jobs ?? {});
  const noTypes = empty("No job types", "Declare them under ", code("jobs"), " in the settings.");
  const none = empty("No jobs match", "A job that is done is listed only while ", code("keep.jobs"), " lasts.");
  const list = paged((page) => liveJobs("jobs", { type, state, key, failed, ...page }), jobTable, none);
  return {
    title: "Jobs",
    body: [
      card(
        "Job types",
        null,
        loaded(status, ({ jobs }) => (types.length > 0 ? jobTypeTable(jobs) : noTypes)),
      ),
      card(
        "Schedules",
        null,
        loaded(status, ({ schedules }) => scheduleTable(schedules)),
      ),
      card("Oldest first", bulkActions(), filters(["", ...types]), list),
    ],
  };
}
