import { liveHistory, named, type Sample, type Status } from "../api/status";
import { bytes, compact } from "../core/format";
import { changeQuery, route } from "../core/route";
import { type Child, tag, type Tree } from "../core/tree";
import { button, card, empty } from "../parts/basics";
import { loaded } from "../parts/loaded";
import { chart, type Series } from "./chart";
import { deadOf, doneOf, dueOf, incidentsOf, lagOf, levels, perMinute, rates, readOf } from "./series";

const colors = 10;
const spansInMinutes = [5, 15, 60];

function charts(samples: Sample[], status: Status, minutes: number): Child {
  if (samples.length < 2)
    return empty("No history yet", "This process takes a sample every few seconds, and keeps an hour.");
  const allTimes = samples.map(({ time }) => Date.parse(time));
  const start = allTimes.findIndex((time) => time >= (allTimes.at(-1) ?? 0) - minutes * 60_000);
  const [pipelines, types] = [Object.keys(status.pipelines), Object.keys(status.jobs)];
  const labels = [...pipelines, ...types.map((type) => `job:${type}`)];
  const series = (name: string, values: (number | null)[]): Series => ({
    name,
    color: labels.indexOf(name) % colors,
    values: values.slice(start),
  });
  const inBytes = (name: string) => typeof named(status.pipelines, name)?.lag_bytes === "number";
  const lags = (names: string[]) => names.map((name) => series(name, levels(samples, lagOf(name))));
  const common = { times: allTimes.slice(start), format: compact };
  const throughput = [
    ...pipelines.map((name) => series(name, rates(samples, readOf(name)))),
    ...types.map((type) => series(`job:${type}`, rates(samples, doneOf(type)))),
  ];
  const lag = [
    ...lags(pipelines.filter((name) => !inBytes(name))),
    ...types.map((type) => series(`job:${type}`, levels(samples, dueOf(type)))),
  ];
  const failures = [
    ...pipelines.map((name) => series(name, rates(samples, deadOf(name), perMinute))),
    ...types.map((type) => series(`job:${type}`, rates(samples, incidentsOf(type), perMinute))),
  ];
  const files = lags(pipelines.filter(inBytes));
  return tag(
    "div",
    { class: "charts" },
    chart({ ...common, title: "Throughput", unit: "per second", calm: "Nothing came in", series: throughput }),
    lag.length > 0 && chart({ ...common, title: "Lag", unit: "records and due jobs", calm: "No lag", series: lag }),
    files.length > 0 &&
      chart({ ...common, title: "Lag in files", unit: "bytes", calm: "No lag", format: bytes, series: files }),
    chart({ ...common, title: "Failures", unit: "per minute", calm: "No new failures", series: failures }),
  );
}

/** Of the pipelines and job types in `status`. */
export function historyCard(status: Status): Tree {
  const minutes = spansInMinutes.find((span) => String(span) === route().query.minutes) ?? 15;
  const spans = spansInMinutes.map((span) =>
    button(`${span} min`, () => changeQuery({ minutes: span }), { "aria-pressed": span === minutes }),
  );
  return card(
    "History",
    tag("div", { class: "segments", role: "group", "aria-label": "Time span" }, spans),
    loaded(liveHistory(), ({ items }) => charts(items, status, minutes)),
  );
}
