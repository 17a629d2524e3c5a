// The questions that put dead letters and incidents back in line, or give up on them.

import type { Staged } from "../api/status";
import { counted, grouped } from "../core/format";
import { type Child, tag } from "../core/tree";
import type { Question } from "./dialog";
import { follow, stagingFields, stagingOf } from "./staged";

export interface Choice {
  /** As the API takes it. */
  filter: object;
  /** Such as "dead letter 7" or "12 incidents". */
  name: string;
  description?: Child;
  several?: boolean;
  /** If it is known. */
  total?: number;
}

type Queued = { queued: number; not_replayable?: number } | Staged | { state: "finished" };

function again(verb: string, path: string, noun: string, effect: string, choice: Choice): Question {
  return {
    title: `${verb} ${choice.name}?`,
    verb,
    body: [choice.description, tag("p", {}, effect), choice.several && stagingFields(choice.total)],
    async perform(send, entries) {
      const answer = await send<Queued>(path, { ...choice.filter, staged: stagingOf(entries) });
      if ("queued" in answer) {
        const left = answer.not_replayable ? ` ${grouped(answer.not_replayable)} cannot be replayed.` : "";
        return `Queued ${counted(answer.queued, noun)}.${left}`;
      }
      if (!("id" in answer)) return `There was nothing to ${verb.toLowerCase()}.`;
      follow(answer);
      return `Stage ${answer.stage} has begun.`;
    },
  };
}

export function replay(choice: Choice): Question {
  const effect = "The running pipeline takes each record again. One that fails again stays a dead letter.";
  return again("Replay", "dead-letters/replay", "dead letter", effect, choice);
}

export function retry(choice: Choice): Question {
  return again(
    "Retry",
    "incidents/retry",
    "incident",
    "Each job gets all its attempts again. Its history stays.",
    choice,
  );
}

export function discard(choice: Choice): Question {
  return {
    title: `Discard ${choice.name}?`,
    verb: "Discard",
    body: [choice.description, choice.several && tag("p", {}, "Any that arrive before you confirm are discarded too.")],
    loss: "I understand that a discarded record is deleted, and can never be replayed",
    async perform(send) {
      const { discarded } = await send<{ discarded: number }>("dead-letters/discard", choice.filter);
      return `Discarded ${counted(discarded, "dead letter")}.`;
    },
  };
}

const jobChanges = {
  Suspend: { past: "suspended", effect: "A suspended job is not started. A call under way is left to end." },
  Resume: { past: "resumed", effect: "A resumed job runs as soon as it is due." },
  Cancel: { past: "cancelled", effect: "A job that is running is left alone." },
};

export function changeJobs(verb: keyof typeof jobChanges, choice: Choice): Question {
  const { past, effect } = jobChanges[verb];
  return {
    title: `${verb} ${choice.name}?`,
    verb: `${verb} ${choice.several ? "jobs" : "job"}`,
    body: [choice.description, tag("p", {}, effect)],
    loss: verb === "Cancel" ? "I understand that a cancelled job is deleted, and never runs" : undefined,
    async perform(send) {
      const answer = await send<Record<string, number>>(`jobs/${verb.toLowerCase()}`, choice.filter);
      return `${counted(answer[past] ?? 0, "job")} ${past}.`;
    },
  };
}

export function changeJobType(verb: "Suspend" | "Resume", type: string): Question {
  const effect =
    verb === "Suspend"
      ? "No job of this type is started, also of those that arrive later. A call under way is left to end."
      : "Its jobs run again, except those that were suspended one by one.";
  return {
    title: `${verb} the job type ${type}?`,
    verb,
    body: tag("p", {}, effect),
    async perform(send) {
      await send(`jobs/${verb.toLowerCase()}`, { type });
      return `The job type ${type} is ${jobChanges[verb].past}.`;
    },
  };
}
