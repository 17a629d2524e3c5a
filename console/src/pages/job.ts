import { type Attempt, type Job, liveJob } from "../api/work";
import { address, hash } from "../core/route";
import type { Child } from "../core/tree";
import { badge, buttons, card, code, empty, facts, link, moment, muted, type Page } from "../parts/basics";
import { action } from "../parts/dialog";
import { loaded } from "../parts/loaded";
import { payloadCard, revealed } from "../parts/payload";
import { changeJobs, retry } from "../parts/repairs";
import { table } from "../parts/table";

export function jobActions({ id, state }: Job): Child {
  if (state === "done") return null;
  const choice = { filter: { ids: [id] }, name: `job ${id}` };
  const label = (verb: string) => ({ "aria-label": `${verb} job ${id}` });
  const toggle = state === "suspended" ? "Resume" : "Suspend";
  return buttons(
    state === "incident"
      ? action("Retry", () => retry(choice), label("Retry"))
      : action(toggle, () => changeJobs(toggle, choice), label(toggle)),
    state !== "running" &&
      action("Cancel", () => changeJobs("Cancel", choice), { ...label("Cancel"), class: "danger" }),
  );
}

function details(job: Job): Child {
  const path = address(["jobs", job.id, "payload"]);
  const keyed = (key: string | null) => key !== null && link(hash(["jobs"], { key }), code(key));
  const known = facts({
    Type: link(hash(["jobs"], { type: job.type }), job.type),
    "Last cause": job.cause,
    Due: job.run_at && moment(job.run_at),
    Priority: job.priority,
    Attempts: job.attempts,
    "Business key": keyed(job.business_key),
    "Exclusive key": keyed(job.exclusive_key),
    "Unique key": keyed(job.unique_key),
  });
  // A reason may quote the payload, so it comes only with that.
  const reasons = revealed(path)?.history ?? [];
  const reasonOf = ({ attempt, time }: Attempt) => {
    const reason = reasons.find((told) => told.attempt === attempt && told.time === time)?.reason;
    return reason ?? muted("shown with the payload");
  };
  const history = job.history ?? [];
  const attempts = table(history, ({ attempt, time }) => `${attempt} ${time}`, [
    ["Attempt", ({ attempt }) => attempt],
    ["Time", ({ time }) => moment(time)],
    ["Reason", reasonOf, "text"],
  ]);
  return [
    card("Job", null, known),
    history.length > 0 && card("Failed attempts", null, attempts),
    payloadCard("Payload", path),
  ];
}

export function jobPage(id: string): Page {
  const job = liveJob(id);
  return {
    title: `Job ${id}`,
    parent: link(hash(["jobs"]), "Jobs"),
    about: job.value && badge(job.value.state),
    tools: job.value && jobActions(job.value),
    body: loaded(job, details, empty("This job is gone", "It is done, or was cancelled.")),
  };
}
