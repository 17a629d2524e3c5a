#include "ops/explain.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "core/units.hpp"
#include "store/sql_text.hpp"

namespace pawl::detail {
namespace {

std::string sql_of(const Pipeline& pipeline) {
  std::string sql = pipeline.where.text + " ;\n";
  if (const auto* set = std::get_if<SqlSink>(&pipeline.sink)) sql += set->sql.text;
  if (const auto* each = std::get_if<EachSink>(&pipeline.sink)) sql += each->each.text;
  if (const auto* table = std::get_if<TableSink>(&pipeline.sink)) sql += table->delete_when.text;
  return lower(sql);
}

// Whether `name` stands beside an arithmetic or ordering operator, or first in a numeric aggregate.
bool computes_with(std::string_view sql, const std::string& name) {
  constexpr std::string_view operators = "+-*/<>";
  for (std::size_t at = 0; (at = sql.find(name, at)) != std::string_view::npos; ++at) {
    std::string_view before = sql.substr(0, at);
    std::string_view after = sql.substr(at + name.size());
    if ((!before.empty() && is_word(before.back())) || (!after.empty() && is_word(after.front()))) continue;
    before = before.substr(0, before.find_last_not_of(" \n\t:\"") + 1);
    after.remove_prefix(std::min(after.size(), after.find_first_not_of(" \n\t\"")));
    if ((!before.empty() && operators.contains(before.back())) || (!after.empty() && operators.contains(after.front())))
      return true;
    for (const char* call : {"sum(", "avg(", "total(", "min(", "max(", "round("}) {
      if (before.ends_with(call)) return true;
    }
  }
  return false;
}

std::string describe_sink(const Pipeline& pipeline) {
  const auto* table = std::get_if<TableSink>(&pipeline.sink);
  if (table == nullptr)
    return std::holds_alternative<SqlSink>(pipeline.sink) ? "SQL over each batch" : "SQL for each record";
  if (table->key.empty()) return fmt::format("appends to the table {}", table->table);
  return fmt::format("upserts into the table {} by {}; the {} wins", table->table, join(table->key),
                     table->newer.empty() ? "later record" : "highest " + table->newer);
}

std::vector<std::string> warnings_about(const Settings& settings, const Pipeline& pipeline, const FileSource& file) {
  std::vector<std::string> warnings;
  const auto* table = std::get_if<TableSink>(&pipeline.sink);
  const bool idempotent = !pipeline.dedupe.empty() || (table != nullptr && !table->key.empty());
  if (file.rewritten == Rewritten::reread && !idempotent) {
    warnings.emplace_back("`rewritten: reread` with no `key` or `dedupe` applies the records of an edited file twice");
  }
  if (table == nullptr && pipeline.owns.empty())
    warnings.emplace_back("`owns` names no table, so `pawl pipeline reset` cannot be used");
  if (settings.store == ":memory:") warnings.emplace_back("the store is in memory, so nothing outlasts the run");
  const std::string sql = sql_of(pipeline);
  if (std::holds_alternative<SqlSink>(pipeline.sink) && !mentions(sql, "batch")) {
    warnings.emplace_back("the SQL never reads `batch`, so its result depends on how records are cut into batches");
  }
  if (sql.contains("on commit")) {
    warnings.emplace_back(
        "the SQL may run several times in one transaction, so ON COMMIT does not empty a table between them; DELETE "
        "from it first");
  }
  for (const Field& field : pipeline.fields) {
    if (field.type != Type::decimal || is_postgres(settings.store) || !computes_with(sql, lower(field.name))) continue;
    warnings.push_back(
        fmt::format("SQLite computes with the decimal \"{}\" as a float and compares it as text; "
                    "{{type: int, scale: 2}} is exact",
                    field.name));
  }
  return warnings;
}

}  // namespace

Explanation explain(const Settings& settings, const Pipeline& pipeline) {
  const auto& file = std::get<FileSource>(pipeline.source);
  const bool piped = file.file == "-";
  std::string failures = pipeline.on_failure == OnFailure::stop ? "stop the pipeline just before the record"
                                                                : "become dead letters (`pawl dlq list`)";
  if (pipeline.on_failure != OnFailure::stop && pipeline.max_rejected < 1) {
    failures += fmt::format("; it stops if over {:g}% of the last 100 or more fail", 100 * pipeline.max_rejected);
  }
  const std::string remembered =
      settings.keep.inbox == forever ? "for ever" : "for " + duration_text(settings.keep.inbox);
  return {
      .pipeline = pipeline.name,
      .facts = {{"source", piped ? "standard input" : "the files " + file.file},
                {"sink", describe_sink(pipeline)},
                {"guarantee",
                 piped ? "each record is applied once within a run, but a pipe cannot be read again: after a crash, "
                         "send it all again, with `dedupe` or a `key`"
                       : "exactly once: rows, dead letters and the checkpoint commit together"},
                {"order",
                 piped ? "as the records arrive" : "file by file in the order of their names, and line by line"},
                {"commits",
                 fmt::format("as soon as there are records, at most {} at a time", grouped(pipeline.batch.size))},
                {"ids", pipeline.dedupe.empty()
                            ? "none are remembered: a record that is in the input twice is applied twice"
                            : fmt::format("{} is remembered {}", join(pipeline.dedupe, " + "), remembered)},
                {"failures", failures}},
      .warnings = warnings_about(settings, pipeline, file)};
}

}  // namespace pawl::detail
