// Process definitions, their diagrams and their instances.

import { live } from "../core/live";
import { address, type Query } from "../core/route";
import type { List } from "./status";

export interface Box {
  x: number;
  y: number;
  width: number;
  height: number;
}

export type Point = [x: number, y: number];

/** `kind` is the tag of the BPMN element. */
export interface Shape extends Box {
  id: string;
  kind: string;
  event: string | null;
  name: string;
  label: Box | null;
  expanded: boolean;
  interrupting: boolean;
  loop: "parallel" | "sequential" | null;
}

export interface Edge {
  id: string;
  kind: string;
  name: string;
  points: Point[];
  label: Box | null;
}

export interface Diagram {
  shapes: Shape[];
  edges: Edge[];
}

export interface Counts {
  tokens: number;
  incidents: number;
}

export interface Definition {
  id: string;
  key: string;
  version: number;
  name: string | null;
  suspended: boolean;
  deployed: string;
  active: number;
  incidents: number;
}

export interface DefinitionDetail extends Definition {
  diagram: Diagram;
  activities: Record<string, Counts>;
}

export interface Instance {
  id: string;
  key: string;
  version: number;
  definition: string;
  business_key: string | null;
  state: "active" | "suspended" | "completed" | "cancelled";
  parent: string | null;
  started: string;
  ended: string | null;
}

/** `state` and `cause` are those of its job. */
export interface Wait {
  id: number;
  kind: "async" | "timer" | "delegate" | "external" | "user" | "message" | "incident";
  activity: string;
  name: string;
  job: number | null;
  state: string | null;
  cause: string | null;
}

export interface Passage {
  time: string;
  activity: string;
  type: string;
  event: "start" | "end" | "cancel";
}

export interface InstanceDetail extends Instance {
  /** One for each token. */
  activities: string[];
  waits: Wait[];
  history: Passage[];
  called: { id: string; definition: string }[];
}

export const liveDefinitions = () => live<List<Definition>>("processes");
export const liveDefinition = (id: string, periodMs?: number) =>
  live<DefinitionDetail>(address(["processes", id]), periodMs);
export const liveInstances = (query: Query) => live<List<Instance>>(address(["instances"], query));
export const liveInstance = (id: string) => live<InstanceDetail>(address(["instances", id]), 2000);
