// Topics, and the views that are built from them.

import { live } from "../core/live";
import { address, type Query } from "../core/route";
import type { List } from "./status";

export interface Topic {
  name: string;
  retention_ms: number | null;
  retention_bytes: number | null;
  compact: boolean;
  replication: number | null;
  partitions: { partition: number; first: number; end: number }[];
  groups: Record<string, { lag: number; partitions: { partition: number; next: number | null; lag: number | null }[] }>;
}

export interface TopicRecord {
  partition: number;
  offset: number;
  time: string | null;
  key: string | null;
  size: number | null;
}

export interface Version {
  view: string;
  version: string;
  serving: boolean;
  state: string;
  reason: string | null;
  position: number;
  lag: number | null;
  lag_unit: string | null;
  rate: number;
  seconds_to_catch_up: number | null;
  dead_letters: number;
}

export type Row = Record<string, string | number | boolean | null>;

export interface Diff {
  old: string;
  new: string;
  position: number;
  only_old: number;
  only_new: number;
  changed: number;
  same: number;
  sums: Row;
  old_sums: Row;
  new_sums: Row;
  key: string[];
  columns_added: string[];
  columns_removed: string[];
  columns_retyped: string[];
  old_dead_letters: number;
  new_dead_letters: number;
  samples: { key: Row; old: Row | null; new: Row | null }[];
}

export const liveTopics = () => live<List<{ name: string; partitions: number }>>("topics", 10_000);
export const liveTopic = (name: string) => live<Topic>(address(["topics", name]));
export const liveRecords = (name: string, query: Query) =>
  live<List<TopicRecord>>(address(["topics", name, "records"], query), 5000);
export const liveVersions = () => live<List<Version>>("views");
