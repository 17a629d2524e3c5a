import { liveRecords, liveTopic, liveTopics, type Topic, type TopicRecord } from "../api/log";
import { liveSession, mayChange } from "../api/status";
import { bytes, duration, grouped } from "../core/format";
import { address, changeQuery, hash, pageState, route } from "../core/route";
import { redraw } from "../core/screen";
import { type Child, tag } from "../core/tree";
import {
  badge,
  button,
  buttons,
  card,
  code,
  count,
  empty,
  figures,
  link,
  moment,
  muted,
  type Page,
} from "../parts/basics";
import { field, form, select } from "../parts/fields";
import { loaded } from "../parts/loaded";
import { auditWarning, payloadCard, reveal } from "../parts/payload";
import { type Column, paged, pageSize, table } from "../parts/table";

type Partition = Topic["partitions"][number];

export function topicsPage(): Page {
  const list = loaded(liveTopics(), ({ items }) => {
    if (items.length === 0) return empty("No topics", "Make one with ", code("pawl topic create NAME"), ".");
    return table(items, ({ name }) => name, [
      ["Topic", ({ name }) => link(hash(["topics", name]), name, { class: "name" }), "text"],
      ["Partitions", ({ partitions }) => partitions, "number"],
    ]);
  });
  return {
    title: "Topics",
    body: card(liveSession().value?.log === "kafka" ? "On Kafka" : "In the store", null, list),
  };
}

function summary(topic: Topic): Child {
  const { retention_ms: ms, retention_bytes: size } = topic;
  const limits = [ms !== null && ms >= 0 && duration(ms / 1000), size !== null && size >= 0 && bytes(size)];
  return figures({
    Partitions: topic.partitions.length,
    "Offsets kept": grouped(topic.partitions.reduce((sum, { first, end }) => sum + end - first, 0)),
    Retention: limits.filter(Boolean).join(" or ") || "for ever",
    Compacted: topic.compact ? "yes" : "no",
    Replicas: topic.replication,
  });
}

function partitionTable({ partitions, groups }: Topic): Child {
  const lags = Object.entries(groups).map(([name, group]): Column<Partition> => {
    const lagIn = ({ partition }: Partition) =>
      count(group.partitions.find((one) => one.partition === partition)?.lag ?? null);
    return [`Lag of ${name} (${grouped(group.lag)})`, lagIn, "number"];
  });
  return table<Partition>(partitions, ({ partition }) => partition, [
    ["Partition", ({ partition }) => partition],
    ["First offset", ({ first }) => grouped(first), "number"],
    ["End offset", ({ end }) => grouped(end), "number"],
    ...lags,
  ]);
}

/** By topic, the record whose payload was asked for last. */
const opened = pageState<{ partition: number; offset: number }>();

function recordTable(name: string, records: TopicRecord[]): Child {
  const show = ({ partition, offset }: TopicRecord) => {
    const open = () => {
      opened.set(name, { partition, offset });
      void reveal(address(["topics", name, "payload"]), { partition, offset });
      redraw();
      queueMicrotask(() => document.querySelector(".beside > :last-child")?.scrollIntoView({ block: "nearest" }));
    };
    return buttons(button("Payload", open, { "aria-label": `Show the payload at offset ${offset}` }));
  };
  return table(records, ({ offset }) => offset, [
    ["Offset", ({ offset }) => offset],
    ["Time", ({ time }) => moment(time)],
    ["Key", ({ key }) => code(key), "text"],
    ["Size", ({ size }) => (size === null ? badge("tombstone") : bytes(size)), "number"],
    mayChange() && ["Actions", show, "actions"],
  ]);
}

function browser(topic: Topic): Child {
  const { partition = "0", offset = "" } = route().query;
  const end = topic.partitions.find((one) => String(one.partition) === partition)?.end ?? 0;
  const goTo = (start: string | number | null) => changeQuery({ offset: start, after: null });
  const controls = form(
    { class: "filters" },
    (entries) => goTo(entries("offset") || null),
    select(
      "Partition",
      topic.partitions.map((one) => String(one.partition)),
      partition,
      (value) => changeQuery({ partition: value, offset: null, after: null }),
    ),
    field("From offset", "offset", { type: "number", min: 0, value: offset }),
    tag("button", { type: "submit" }, "Go"),
    button("Oldest", () => goTo(null)),
    button("Newest", () => goTo(Math.max(end - pageSize, 0))),
  );
  const start = offset === "" ? undefined : Number(offset) - 1;
  const records = paged(
    ({ limit, after }) => liveRecords(topic.name, { partition, limit, after: after ?? start }),
    (items) => recordTable(topic.name, items),
    empty("No records here", "The partition is empty from this offset on."),
  );
  const record = opened.get(topic.name);
  const payload = record
    ? payloadCard(
        `${topic.name}[${record.partition}] at ${record.offset}`,
        address(["topics", topic.name, "payload"]),
        record,
      )
    : card("Payload", null, empty("Choose a record", auditWarning()));
  return tag(
    "div",
    { class: mayChange() && "beside" },
    card("Records", null, controls, records),
    mayChange() && payload,
  );
}

export function topicPage(name: string): Page {
  const show = (topic: Topic) => {
    const unread = Object.keys(topic.groups).length === 0 && muted("No group reads this topic");
    return [card("Partitions and groups", unread, summary(topic), partitionTable(topic)), browser(topic)];
  };
  return {
    title: name,
    parent: link(hash(["topics"]), "Topics"),
    body: loaded(liveTopic(name), show, empty("There is no such topic")),
  };
}
