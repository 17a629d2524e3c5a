// Dead letters, jobs and their payloads.

import { live } from "../core/live";
import { address, type Query } from "../core/route";
import type { List } from "./status";

export interface DeadLetter {
  id: number;
  pipeline: string;
  class: string;
  cause: string;
  origin: string | null;
  attempts: number;
  file: string | null;
  line: number | null;
  topic: string | null;
  group: string | null;
  partition: number | null;
  offset: number | null;
  first_failure: string | null;
  last_failure: string | null;
  trace_id: string | null;
  version: string | null;
  replayable: boolean;
  queued: boolean;
}

/** That of dead letters has `pipeline`, and that of incidents `type`. */
export interface Cause {
  pipeline?: string;
  type?: string;
  class: string;
  cause: string;
  count: number;
  queued: number;
  first_failure: string | null;
  last_failure: string | null;
}

export interface Attempt {
  attempt: number;
  time: string;
  reason?: string;
}

export interface Job {
  id: number;
  type: string;
  state: string;
  priority: number;
  run_at: string | null;
  exclusive_key: string | null;
  unique_key: string | null;
  business_key: string | null;
  attempts: number;
  cause: string | null;
  history?: Attempt[];
}

export interface Payload {
  key: string | null;
  headers: Record<string, string | null>;
  payload: string | null;
  payload_hex?: string;
  withheld: string | null;
  reason: string | null;
  history?: Attempt[];
}

export const liveCauses = (of: "dead-letters" | "incidents") => live<List<Cause>>(`${of}/causes`);
export const liveDeadLetters = (query: Query) => live<List<DeadLetter>>(address(["dead-letters"], query));
export const liveDeadLetter = (id: string) => live<DeadLetter>(address(["dead-letters", id]));
export const liveJobs = (of: "jobs" | "incidents", query: Query) => live<List<Job>>(address([of], query));
export const liveJob = (id: string) => live<Job>(address(["jobs", id]));
