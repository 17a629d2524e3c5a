// Whatever a drawing of the page asks for is fetched, kept fresh, and forgotten once a drawing no longer asks for it.

import { type Failure, failureOf, get } from "./http";
import { redraw } from "./screen";

/** After a failure, `value` is still the last good answer, unless the thing is gone or the token is refused. */
export interface Live<Value> {
  value?: Value;
  failure?: Failure;
  receivedAt?: Date;
}

interface Entry extends Live<unknown> {
  periodMs: number;
  dueAt: number;
  loading: boolean;
  wanted: boolean;
}

const retryMs = 2000;
const entries = new Map<string, Entry>();

export function live<Value>(path: string, periodMs = 3000): Live<Value> {
  const entry = entries.get(path) ?? { periodMs, dueAt: 0, loading: false, wanted: true };
  entry.wanted = true;
  entry.periodMs = periodMs;
  if (!entries.has(path)) {
    entries.set(path, entry);
    void load(path, entry);
  }
  return entry as Live<Value>;
}

async function load(path: string, entry: Entry): Promise<void> {
  entry.loading = true;
  entry.dueAt = Infinity;
  try {
    entry.value = await get(path);
    entry.failure = undefined;
    entry.receivedAt = new Date();
  } catch (thrown) {
    entry.failure = failureOf(thrown);
    if ([401, 404].includes(entry.failure.status)) entry.value = undefined;
  }
  entry.loading = false;
  // A refresh that was asked for meanwhile still stands, since this answer may be from before the change.
  entry.dueAt = Math.min(entry.dueAt, performance.now() + (entry.failure?.isOutage ? retryMs : entry.periodMs));
  redraw();
}

function loadDue(): void {
  if (document.hidden) return;
  for (const [path, entry] of entries) {
    if (!entry.loading && entry.dueAt <= performance.now()) void load(path, entry);
  }
}

export function refresh(): void {
  for (const entry of entries.values()) entry.dueAt = 0;
  loadDue();
}

export function forgetAnswers(): void {
  entries.clear();
}

export function forgetUnwanted(): void {
  for (const [path, entry] of entries) {
    if (entry.wanted) entry.wanted = false;
    else entries.delete(path);
  }
}

export function keepFresh(): void {
  setInterval(loadDue, 250);
}
