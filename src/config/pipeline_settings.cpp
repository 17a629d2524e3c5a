#include <fmt/core.h>

#include "config/declarations.hpp"
#include "config/edge_settings.hpp"
#include "config/sink_settings.hpp"
#include "config/topic_settings.hpp"
#include "core/check.hpp"
#include "core/text.hpp"

namespace pawl::detail {
namespace {

// A pipeline while it is read, when it is not yet known which kinds of source and sink it has.
struct Draft {
  Pipeline pipeline;
  FileSource file;
  TopicSource topic;
  OutboxSource outbox;
  WebhookSource webhook;
  TableSource table;
  std::optional<bool> accept_gaps;
  SinkDraft sink;
};

// These may stand in the pipeline or in its source.
Group reading_settings(Draft& draft) {
  Decoding& decoding = draft.pipeline.decoding;
  return {
      format_setting(decoding.format,
                     "`auto` goes by the file's name, then by its first character; for messages, by their schema."),
      schema_setting(decoding.schema, false, "What each record must fit. With a registry, it is the reader's schema."),
      text("encoding", decoding.encoding,
           "What the files were saved in, if not UTF-8: `windows-1252`, `utf-16`, or any name that iconv knows."),
      text("decimal_mark", decoding.decimal_mark,
           "`.` or `,`. Needed only where a number such as 1,234 has two readings."),
      choice("rewritten", draft.file.rewritten, {"stop", "reread", "replace"},
             "When bytes already read have changed: stop, read the file again, or swap its rows."),
  };
}

Group source_settings(Draft& draft) {
  Group members{
      text("file", draft.file.file,
           "A file, a folder, or a pattern with `*`, `?`, `[a-z]` and `**`. `-` is standard input."),
      duration("settle", draft.file.settle, "Read a file only once it has not changed for this long."),
      text("done_marker", draft.file.done_marker,
           "Read `NAME` only once `NAME` plus this suffix exists, such as `.done`."),
      flag("accept_gaps", draft.accept_gaps,
           "Lets a version of a view start although part of its log is gone. By default it refuses."),
  };
  return std::move(members) + topic_source_settings(draft.topic) + outbox_settings(draft.outbox) +
         webhook_settings(draft.webhook) + table_source_settings(draft.table) +
         documented_as(reading_settings(draft), "The same as on the pipeline.");
}

// These may stand in the pipeline or in its sink.
Group calling_settings(Draft& draft) {
  return Group{sql("transform", draft.pipeline.transform,
                   "With `http`, `exec`, `topic` or `file`: a SELECT over `batch` that gives what to send: `_seq`, "
                   "`payload` and "
                   "perhaps `key`; for `topic`, also `topic` and `headers`.")} +
         call_settings(draft.sink);
}

Group sink_settings(Draft& draft) {
  return table_settings(draft.sink) + handler_settings(draft.sink) +
         Group{
             text("topic", draft.sink.topic.topic,
                  "Publishes each record under its key. `{topic}` in it stands for the topic of the outbox row, or "
                  "the one that `transform` gives."),
             format_setting(draft.sink.topic.format,
                            "With `topic`: what to publish. By default the bytes as they came, or as `schema` has it."),
             schema_setting(draft.sink.topic.schema, true,
                            "With `topic`: what each value must fit. By default the latest of its subject."),
             text("file", draft.sink.file.file, "Appends each record as a line of JSON. `-` is standard output."),
             text("message", draft.sink.message.message,
                  "Sends this BPMN message to the process instance whose business key is the record's key, or starts "
                  "one."),
             size("rotate", draft.sink.file.rotate,
                  "With `file`: write numbered files of at most this size. By default one file.")} +
         documented_as(calling_settings(draft), "The same as on the pipeline.") +
         Group{
             sql("setup", draft.pipeline.setup, "Statements to run at each start, such as CREATE TABLE IF NOT EXISTS."),
             names("owns", draft.pipeline.owns,
                   "The tables that `pipeline reset` empties and `pipeline drop` drops, besides `table`.")};
}

Group pipeline_settings(Draft& draft) {
  Pipeline& pipeline = draft.pipeline;
  Group members{
      group("source", source_settings(draft),
            "Where records come from: one of `file`, `topic`, `outbox`, `webhook` and `table`. Required."),
      fields_setting(pipeline.fields, "The typed columns to take from each record."),
      text("key", pipeline.key, "The field that gives `_key`, where the source has no keys."),
      sql("where", pipeline.where, "A condition over the fields. Records that do not meet it are ignored."),
      names("dedupe", pipeline.dedupe,
            "The fields that identify an event. A repeat is a duplicate, or with other content a conflict."),
      size("dedupe_memory", pipeline.dedupe_memory,
           "The memory for finding ids quickly, at 12 bytes each; from 1KiB to 16GiB. Ids past it are found slowly."),
      group("sink", sink_settings(draft),
            "What to do with them: one of `table`, `sql`, `each`, `topic`, `file`, `message`, `http` and `exec`. "
            "Required."),
      count("concurrency", pipeline.concurrency,
            "With `http` or `exec`: the most calls at once on each node, up to 4096. One key stays in order."),
      rate(
          "rate", pipeline.rate,
          "With `http` or `exec`: the most calls on each node. For a version of a view: the most records while it does "
          "not serve. By default no limit."),
      choice("on_failure", pipeline.on_failure, {"dead_letter", "stop"},
             "Whether a rejected record is set aside, or halts the pipeline just before it."),
      share("max_rejected", pipeline.max_rejected,
            "The pipeline stops if more than this share of the last 100 or more records fail. 1 allows all."),
      group("batch",
            {count("size", pipeline.batch.size, "The most records in one transaction. It is never waited for."),
             size("bytes", pipeline.batch.bytes, "A batch ends once it takes this much memory."),
             size("queue", pipeline.batch.queue, "The source pauses while the uncommitted batches take this much.")},
            "How much is in hand at a time."),
      retry_setting(pipeline.retry, "For records whose outcome is `retry`."),
      flag("dlq_topic", pipeline.dlq_topic,
           "With a `topic` source: also copies each dead letter to the topic `TOPIC.dlq`. By default, if there are "
           "retry topics."),
      kafka_setting(pipeline.kafka,
                    "Properties that go before those of the top level, such as `acks` and `linger.ms`."),
      group("limits",
            {size("record_size", pipeline.limits.record_size, "A larger record is a dead letter."),
             count("nesting", pipeline.limits.nesting, "The deepest JSON; at most 1000."),
             count("columns", pipeline.limits.columns, "The widest CSV row, and the most fields.")},
            "What is refused as too large."),
  };
  return std::move(members) + calling_settings(draft) + reading_settings(draft);
}

Result<> choose_source(const Node& owner, Draft& draft) {
  const Node* source = owner.find("source");
  if (source == nullptr || source->children.empty()) return {};
  const std::string_view kind = PAWL_TRY(kind_of(*source, {"file", "topic", "outbox", "webhook", "table"}));
  const std::string other = fmt::format("source, and this one is `{}`", kind);
  if (kind != "topic") PAWL_TRY(refuse(*source, {"group", "start"}, "a `topic` " + other));
  if (kind != "outbox") PAWL_TRY(refuse(*source, {"columns"}, "an `outbox` " + other));
  for (const Node* node : {source, &owner}) {
    if (kind != "file") PAWL_TRY(refuse(*node, {"settle", "done_marker", "rewritten"}, "a `file` " + other));
  }
  if (kind != "webhook") PAWL_TRY(refuse(*source, {"verify"}, "a `webhook` " + other));
  if (kind != "table") PAWL_TRY(refuse(*source, {"cursor", "lookback", "database", "poll"}, "a `table` " + other));
  if (const Node* verify = source->find("verify"); verify != nullptr && verify->children.empty())
    return verify->wrong("`verify` needs one of `hmac_sha256` and `bearer`");
  if (kind != "file" && kind != "topic") PAWL_TRY(refuse(*source, {"accept_gaps"}, "a `topic` or `file` " + other));
  draft.file.accept_gaps = draft.topic.accept_gaps = draft.accept_gaps.value_or(false);
  if (kind == "file") draft.pipeline.source = draft.file;
  if (kind == "topic") draft.pipeline.source = draft.topic;
  if (kind == "outbox") draft.pipeline.source = draft.outbox;
  if (kind == "webhook") draft.pipeline.source = draft.webhook;
  if (kind == "table") draft.pipeline.source = draft.table;
  return {};
}

Result<Pipeline> read_pipeline(const Node& node) {
  Draft draft;
  draft.pipeline.name = node.key;
  PAWL_TRY(read_group(node, pipeline_settings(draft), fmt::format("pipeline \"{}\"", printable(node.key))));
  PAWL_TRY(refuse_twice(node, "source", reading_settings(draft)));
  PAWL_TRY(refuse_twice(node, "sink", calling_settings(draft)));
  PAWL_TRY(choose_source(node, draft));
  draft.pipeline.sink = PAWL_TRY(
      choose_sink(node, "sink", {"table", "sql", "each", "topic", "file", "message", "http", "exec"}, draft.sink));
  return std::move(draft.pipeline);
}

}  // namespace

Setting pipelines_setting(std::vector<Pipeline>& pipelines) {
  Draft example;
  const auto add = [&pipelines](const Node& node) -> Result<> {
    pipelines.push_back(PAWL_TRY(read_pipeline(node)));
    return {};
  };
  return named("pipelines", pipeline_settings(example), add, "Each has its own checkpoints, kept under its name.");
}

}  // namespace pawl::detail
