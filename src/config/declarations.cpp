#include "config/declarations.hpp"

#include <fmt/core.h>

#include "core/cell.hpp"
#include "core/check.hpp"
#include "core/text.hpp"

namespace pawl::detail {
namespace {

Group field_settings(Field& field) {
  std::vector<std::string> types;
  for (int type = 0; type <= std::to_underlying(Type::json); ++type)
    types.emplace_back(type_name(static_cast<Type>(type)));
  return {
      choice("type", field.type, types, "The column's type. `name: int` is short for `name: {type: int}`."),
      text("from", field.from,
           "A JSON Pointer, a CSV column's name, or `header:NAME`. By default the field's own name."),
      flag("required", field.required, "True rejects a record with no value. False lets a CSV file lack the column."),
      text("format", field.format,
           "Of a time or date: `unix`, `unix_ms`, `unix_us`, `unix_ns`, or a pattern such as `%d/%m/%Y %H:%M`."),
      text("zone", field.zone, "Of a time with no offset, such as `Europe/Berlin`. By default UTC."),
      count("scale", field.scale, "Decimals. An `int` with 2 reads 12.34 as 1234; a `decimal` gets exactly that many."),
      text("decimal_mark", field.decimal_mark, "`.` or `,`, for this field alone."),
  };
}

Setting fields_setting(std::vector<Field>& fields) {
  Field example;
  const auto read_one = [&fields](const Node& node) -> Result<> {
    const Group members = field_settings(fields.emplace_back(Field{.name = node.key}));
    if (node.kind != Node::Kind::scalar)
      return read_group(node, members, fmt::format("field \"{}\"", printable(node.key)));
    Node type = node;
    type.key = "type";
    return members.front().read(type);
  };
  Setting setting = named("fields", field_settings(example), read_one, "The typed columns to take from each record.");
  setting.schema = setting.members.front().schema;
  return setting;
}

// A pipeline while it is read, when it is not yet known which kind of sink it has.
struct Draft {
  Pipeline pipeline;
  FileSource file;
  TableSink table;
  SqlSink set;
  EachSink each;
};

// These may stand in the pipeline or in its source.
Group reading_settings(Draft& draft) {
  Decoding& decoding = draft.pipeline.decoding;
  return {
      choice("format", decoding.format, {"auto", "json", "jsonl", "csv", "tsv"},
             "`auto` goes by the file's name, then by its first character."),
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
  };
  for (Setting& setting : reading_settings(draft)) {
    setting.doc = "The same as on the pipeline.";
    members.push_back(std::move(setting));
  }
  return members;
}

Group sink_settings(Draft& draft) {
  return {
      text("table", draft.table.table, "Creates this table from the fields, adds the columns it lacks, and appends."),
      names("key", draft.table.key, "With `table`: upserts by these fields. The later record wins."),
      text("newer", draft.table.newer, "With `key`: ignores a record whose value of this field is below the row's."),
      sql("delete_when", draft.table.delete_when, "With `key`: a record that meets this condition deletes its row."),
      sql("sql", draft.set.sql, "Statements over the relation `batch`, once for each batch."),
      sql("each", draft.each.each, "Statements for each record, in order, with `:field` parameters."),
      sql("setup", draft.pipeline.setup, "Statements to run at each start, such as CREATE TABLE IF NOT EXISTS."),
      names("owns", draft.pipeline.owns,
            "The tables that `pipeline reset` empties and `pipeline drop` drops, besides `table`."),
  };
}

Group pipeline_settings(Draft& draft) {
  Pipeline& pipeline = draft.pipeline;
  Group members{
      group("source", source_settings(draft), "Where records come from. Required."),
      fields_setting(pipeline.fields),
      text("key", pipeline.key, "The field that gives `_key`, where the source has no keys."),
      sql("where", pipeline.where, "A condition over the fields. Records that do not meet it are ignored."),
      names("dedupe", pipeline.dedupe,
            "The fields that identify an event. A repeat is a duplicate, or with other content a conflict."),
      group("sink", sink_settings(draft), "What to do with them: one of `table`, `sql` and `each`. Required."),
      choice("on_failure", pipeline.on_failure, {"dead_letter", "stop"},
             "Whether a rejected record is set aside, or halts the pipeline just before it."),
      share("max_rejected", pipeline.max_rejected,
            "The pipeline stops if more than this share of the last 100 or more records fail. 1 allows all."),
      group("batch",
            {count("size", pipeline.batch.size, "The most records in one transaction. It is never waited for."),
             size("bytes", pipeline.batch.bytes, "A batch ends once it takes this much memory."),
             size("queue", pipeline.batch.queue, "The source pauses while the uncommitted batches take this much.")},
            "How much is in hand at a time."),
      group("retry",
            {count("attempts", pipeline.retry.attempts, "Tries in all, before a record is a dead letter."),
             duration("delay", pipeline.retry.delay, "The first wait. It doubles, with ±20% of jitter."),
             duration("max_delay", pipeline.retry.max_delay, "Where the doubling ends.")},
            "For records whose outcome is `retry`."),
      group("limits",
            {size("record_size", pipeline.limits.record_size, "A larger record is a dead letter."),
             count("nesting", pipeline.limits.nesting, "The deepest JSON; at most 1000."),
             count("columns", pipeline.limits.columns, "The widest CSV row, and the most fields.")},
            "What is refused as too large."),
  };
  for (Setting& setting : reading_settings(draft)) members.push_back(std::move(setting));
  return members;
}

Result<> choose_sink(const Node& node, Draft& draft) {
  std::vector<std::string> kinds{"table", "sql", "each"};
  std::erase_if(kinds, [&node](const std::string& kind) { return node.find(kind) == nullptr; });
  if (kinds.size() != 1) {
    return node.wrong("`sink` needs exactly one of `table`, `sql` and `each`" +
                      (kinds.empty() ? "" : ", but has " + join(kinds, " and ")));
  }
  for (const char* name : {"key", "newer", "delete_when"}) {
    if (const Node* extra = node.find(name); extra != nullptr && kinds[0] != "table") {
      return extra->wrong(fmt::format("`{}` is for a `table` sink; with `{}`, write it in the SQL", name, kinds[0]));
    }
  }
  if (kinds[0] == "table") draft.pipeline.sink = draft.table;
  if (kinds[0] == "sql") draft.pipeline.sink = draft.set;
  if (kinds[0] == "each") draft.pipeline.sink = draft.each;
  return {};
}

Result<Pipeline> read_pipeline(const Node& node) {
  Draft draft;
  draft.pipeline.name = node.key;
  PAWL_TRY(read_group(node, pipeline_settings(draft), fmt::format("pipeline \"{}\"", printable(node.key))));
  if (const Node* source = node.find("source")) {
    for (const Setting& setting : reading_settings(draft)) {
      if (const Node* twice = node.find(setting.name); twice != nullptr && source->find(setting.name) != nullptr) {
        return twice->wrong(fmt::format("`{}` is also set in `source`; keep one", setting.name));
      }
    }
    draft.pipeline.source = draft.file;
  }
  if (const Node* sink = node.find("sink")) PAWL_TRY(choose_sink(*sink, draft));
  return std::move(draft.pipeline);
}

}  // namespace

Group declare_settings(Settings& settings) {
  Draft example;
  const auto add_pipeline = [&settings](const Node& node) -> Result<> {
    settings.pipelines.push_back(PAWL_TRY(read_pipeline(node)));
    return {};
  };
  return {
      text("store", settings.store, "A SQLite file, or `postgresql://user@host/database`."),
      named("pipelines", pipeline_settings(example), add_pipeline,
            "Each has its own checkpoints, kept under its name."),
      group("keep",
            {duration("inbox", settings.keep.inbox, "How long `dedupe` remembers an id."),
             duration("audit", settings.keep.audit, "How long operators' actions stay on record.")},
            "Bounds on the tables that grow. Each may be `forever`. Dead letters stay until an operator acts."),
      group("log",
            {choice("level", settings.log.level, {"debug", "info", "warning", "error", "off"},
                    "The least that is written."),
             choice("format", settings.log.format, {"text", "json"}, "`json` writes one object a line.")},
            "The log, which goes to standard error."),
      duration("shutdown_timeout", settings.shutdown_timeout, "How long a stop may take to commit what is in flight."),
  };
}

}  // namespace pawl::detail
