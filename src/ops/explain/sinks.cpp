#include "ops/explain/sinks.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "core/units.hpp"
#include "handlers/handlers.hpp"
#include "store/sql_text.hpp"
#include "store/store.hpp"

namespace pawl::detail {
namespace {

std::string sql_of(const AnySink& sink) {
  if (const auto* set = std::get_if<SqlSink>(&sink)) return set->sql.text;
  if (const auto* each = std::get_if<EachSink>(&sink)) return each->each.text;
  if (const auto* table = std::get_if<TableSink>(&sink)) return table->delete_when.text;
  if (const auto* handler = std::get_if<HandlerSink>(&sink)) return handler->on_result.text;
  return "";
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

// A program's arguments are left out, since they may hold secrets.
std::string describe_call(const HandlerSink& handler, std::string_view noun) {
  std::string text = fmt::format("calls a function for each {}", noun);
  if (const auto* http = std::get_if<Http>(&handler.call))
    text = fmt::format("POSTs each {} to {}", noun, masked_url(http->url));
  if (const auto* exec = std::get_if<Exec>(&handler.call))
    text = fmt::format("gives each {} to a child process of {}", noun, exec->command.front());
  if (handler.timeout && *handler.timeout != forever) text += ", which has " + duration_text(*handler.timeout);
  return handler.on_result.text.empty() ? text : text + "; `on_result` stores the answers";
}

}  // namespace

std::string describe_sink(const AnySink& sink, std::string_view noun) {
  if (const auto* handler = std::get_if<HandlerSink>(&sink)) return describe_call(*handler, noun);
  if (const auto* topic = std::get_if<TopicSink>(&sink)) return "publishes to the topic " + topic->topic;
  if (const auto* message = std::get_if<MessageSink>(&sink)) {
    return fmt::format("sends the message \"{}\" to the instance whose business key is the key, or starts one",
                       message->message);
  }
  if (const auto* file = std::get_if<FileSink>(&sink)) {
    return fmt::format("appends lines of JSON to {}{}", file->file == "-" ? "standard output" : file->file,
                       file->rotate > 0 ? ", in numbered files of " + size_text(file->rotate) : "");
  }
  const auto* table = std::get_if<TableSink>(&sink);
  if (table == nullptr)
    return std::holds_alternative<SqlSink>(sink) ? "SQL over each batch" : fmt::format("SQL for each {}", noun);
  if (table->key.empty()) return fmt::format("appends to the table {}", table->table);
  return fmt::format("upserts into the table {} by {}; the {} wins", table->table, join(table->key),
                     table->newer.empty() ? "later record" : "highest " + table->newer);
}

std::string describe_pace(int concurrency, const Rate& rate) {
  const std::string limit = rate.calls > 0 ? fmt::format(" and {:g} in {}", rate.calls, duration_text(rate.per)) : "";
  return fmt::format("at most {} at once{}, on each node", counted(concurrency, "call"), limit);
}

std::string describe_retry(const Retry& retry) {
  if (retry.attempts == 1) return "1 attempt";
  const std::string attempts = counted(retry.attempts, "attempt") + " in all";
  if (retry.gaps.empty()) {
    return fmt::format("{}, with waits that double from {} up to {}", attempts,
                       duration_text(std::min(retry.delay, retry.max_delay)), duration_text(retry.max_delay));
  }
  std::vector<std::string> gaps;
  std::ranges::transform(retry.gaps, std::back_inserter(gaps), duration_text);
  return fmt::format("{}, with waits of {}", attempts, join(gaps));
}

std::vector<std::string> sink_warnings(const Settings& settings, const AnySink& sink, const std::vector<Field>& fields,
                                       const std::string& other_sql) {
  std::vector<std::string> warnings;
  if (settings.store == ":memory:") warnings.emplace_back("the store is in memory, so nothing outlasts the run");
  const std::string sql = lower(other_sql + " ;\n" + sql_of(sink));
  if (std::holds_alternative<SqlSink>(sink) && !mentions(sql, "batch")) {
    warnings.emplace_back("the SQL never reads `batch`, so its result depends on how records are cut into batches");
  }
  if (sql.contains("on commit")) {
    warnings.emplace_back(
        "the SQL may run several times in one transaction, so ON COMMIT does not empty a table between them; DELETE "
        "from it first");
  }
  for (const Field& field : fields) {
    if (field.type != Type::decimal || is_postgres(settings.store) || !computes_with(sql, lower(field.name))) continue;
    warnings.push_back(
        fmt::format("SQLite computes with the decimal \"{}\" as a float and compares it as text; "
                    "{{type: int, scale: 2}} is exact",
                    field.name));
  }
  return warnings;
}

}  // namespace pawl::detail
