export type Query = Record<string, string | number | null | undefined>;

export interface Route {
  path: string[];
  query: Record<string, string | undefined>;
}

/** A relative URL, without the parameters that have no value. */
export function address(path: (string | number)[], query: Query = {}): string {
  const pairs = Object.entries(query).flatMap(([name, value]) =>
    value === null || value === undefined ? [] : [`${name}=${encodeURIComponent(value)}`],
  );
  return path.map(encodeURIComponent).join("/") + (pairs.length > 0 ? `?${pairs.join("&")}` : "");
}

export function hash(path: (string | number)[], query: Query = {}): string {
  return `#/${address(path, query)}`;
}

export function route(): Route {
  const [, path = "", query = ""] = /^#?\/?([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  return { path: path.split("/").filter(Boolean).map(decode), query: Object.fromEntries(new URLSearchParams(query)) };
}

function decode(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

export function changeQuery(changes: Query): void {
  const { path, query } = route();
  location.hash = hash(path, { ...query, ...changes });
}

const leavers: (() => void)[] = [];

/** State that lasts until the user goes to another page, such as a payload that was asked for. */
export function pageState<Value>(): Map<string, Value> {
  const state = new Map<string, Value>();
  leavers.push(() => state.clear());
  return state;
}

export function forgetPageState(): void {
  for (const leave of leavers) leave();
}
