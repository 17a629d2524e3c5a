// The answers that describe the whole system. /api/openapi.json defines them.

import { live } from "../core/live";
import { address, type Query } from "../core/route";

export interface List<Item> {
  items: Item[];
  next: number | null;
}

export interface Session {
  version: string;
  role: "admin" | "reader";
  store: "sqlite" | "postgresql";
  log: "store" | "kafka";
  redact: boolean;
}

export interface Runner {
  state: string;
  reason: string | null;
  done: number;
  last_commit: string | null;
  last_poll: string | null;
  nodes: number;
  failures_in_a_row: number;
  queue_depth: number;
  busy_workers: number;
  workers: number;
}

export interface Pipeline extends Runner {
  read: number;
  duplicate: number;
  ignored: number;
  dead: number;
  parked: number;
  dead_letters: number;
  dead_letters_per_minute: number;
  lag_bytes: number | null;
  lag_files: number | null;
  lag_records: number | null;
  oldest_waiting: string | null;
}

export interface JobType extends Runner {
  incoming: number;
  scheduled: number;
  retrying: number;
  blocked: number;
  ready: number;
  running: number;
  suspended: number;
  incidents: number;
  overdue: number;
}

export interface Staged {
  id: number;
  action: "dlq replay" | "incident retry";
  selection: string;
  state: "running" | "halted" | "finished";
  stage: number;
  retried: number;
  held_back: number;
  reason: string | null;
}

export interface Status {
  time: string;
  pipelines: Record<string, Pipeline>;
  jobs: Record<string, JobType>;
  schedules: Record<string, { job: string; next: string | null }>;
  staged: Staged[];
  oldest_transaction: { pid: number; application: string; seconds: number } | null;
}

export interface Sample {
  time: string;
  pipelines: Record<string, { read: number; dead: number; lag: number | null }>;
  jobs: Record<string, { done: number; due: number; incidents: number }>;
}

export interface Topology {
  nodes: { id: string; kind: string; name: string }[];
  edges: { from: string; to: string }[];
}

export interface Finding {
  check: string;
  severity: "problem" | "warning" | "note";
  subject: string;
  summary: string;
  evidence: string[];
  next: string;
}

export interface Change {
  action: string;
  target: string;
  detail: string;
}

export interface AuditEntry extends Change {
  id: number;
  time: string;
  actor: string;
  note: string | null;
}

/** Names are the user's, and "constructor" is a fine one. */
export function named<Value>(values: Record<string, Value>, name: string): Value | undefined {
  return Object.hasOwn(values, name) ? values[name] : undefined;
}

export const liveSession = () => live<Session>("session", 30_000);
export const liveStatus = () => live<Status>("status", 2000);
export const liveStaged = (id: number, periodMs: number) => live<Staged>(address(["staged", id]), periodMs);
export const liveHistory = () => live<List<Sample>>("history", 5000);
export const liveTopology = () => live<Topology>("topology", 30_000);
export const liveFindings = () => live<List<Finding>>("doctor", 10_000);
export const liveAudit = (query: Query) => live<List<AuditEntry>>(address(["audit"], query));

export const mayChange = () => liveSession().value?.role === "admin";
