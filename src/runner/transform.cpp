#include "runner/transform.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "core/text.hpp"
#include "store/sql_text.hpp"

namespace pawl::detail {
namespace {

std::optional<std::size_t> column_of(const Table& table, std::string_view name) {
  const auto found =
      std::ranges::find_if(table.columns, [&](const std::string& one) { return same_letters(one, name); });
  return found == table.columns.end() ? std::nullopt : std::optional<std::size_t>{found - table.columns.begin()};
}

// What is wrong with the columns for a topic, if anything. Those of `batch` may come with a *.
std::string misfit(const Table& table, const Relation& relation, TopicColumn wanted) {
  const bool has_topic = column_of(table, "topic").has_value();
  if (wanted == TopicColumn::required && !has_topic)
    return "must select `topic`, since the sink's topic has {topic} in it";
  if (wanted == TopicColumn::unused && has_topic && relation.find("topic") == nullptr)
    return "selects `topic`, which counts only if the sink's topic has {topic} in it";
  const std::vector<std::string> known{"_seq", "payload", "key", "topic", "headers"};
  for (const std::string& name : table.columns) {
    if (std::ranges::count(known, lower(name)) == 0 && relation.find(name) == nullptr) {
      return fmt::format("selects `{}`, which is none of {}{}", printable(name), join(known),
                         did_you_mean(name, known));
    }
  }
  return "";
}

// The columns are named, since SQLite's * leaves out those that are not fields.
Sql as_subquery(Sql sql, const Relation& relation, Dialect dialect) {
  sql.text.erase(sql.text.find_last_not_of("; \t\r\n") + 1);
  return surround(
      "WITH batch AS (SELECT " + column_list(relation.columns, dialect) + " FROM pawl_transform) SELECT * FROM (",
      std::move(sql), ") AS made");
}

}  // namespace

Transform::Transform(const Policy& policy)
    : relation_{narrow(policy.relation, "pawl_transform", policy.transform.text + " _seq", true)},
      sql_{policy.transform},
      publishes_{!policy.calls},
      topic_column_{policy.topic_column} {}

RowResult<Exceptions> Transform::run(Tx& tx, const Batch& batch, Rows rows, std::vector<Made>& made) const {
  PAWL_TRY(tx.connection().load(relation_, batch, rows));
  Table table = PAWL_TRY(tx.connection().query(as_subquery(sql_, relation_, tx.dialect()), {}));
  const auto wrong = [this](std::string_view what) {
    return locate(fatal("`transform` " + std::string{what}).error(), sql_, 0);
  };
  const std::optional<std::size_t> seq = column_of(table, "_seq");
  const std::optional<std::size_t> payload = column_of(table, "payload");
  const std::optional<std::size_t> key = column_of(table, "key");
  if (!seq || !payload) return wrong("must select `_seq` and `payload`, and may select `key`");

  const std::optional<std::size_t> topic = column_of(table, "topic");
  const std::optional<std::size_t> headers = column_of(table, "headers");
  if (const std::string why = publishes_ ? misfit(table, relation_, topic_column_) : ""; !why.empty())
    return wrong(why);

  const std::size_t before = made.size();
  std::unordered_map<std::int64_t, Row> row_of;
  for (const Row row : rows) row_of.emplace(batch.entries[row].seq, row);
  for (Values& values : table.rows) {
    const auto found = row_of.find(values[*seq].integer());
    if (values[*seq].is_null() || found == row_of.end()) return wrong("gave a `_seq` that no record of the batch has");
    if (topic_column_ == TopicColumn::required && topic && values[*topic].is_null()) {
      made.resize(before);
      return blame(found->second, reject("`transform` gave it no `topic`").error());
    }
    made.push_back({.row = found->second,
                    .key = key ? std::optional{std::move(values[*key])} : std::nullopt,
                    .payload = std::move(values[*payload]),
                    .topic = topic ? std::move(values[*topic]) : Value{},
                    .headers = headers ? std::move(values[*headers]) : Value{}});
  }
  return Exceptions{};
}

Result<> Transform::apply(Tx& tx, Batch& batch) const {
  std::vector<Made> made;
  RowResult<Halved> halved =
      halve(tx, batch.fresh_records(), {.attempt = [&](Rows rows) { return run(tx, batch, rows, made); }});
  if (!halved) return Failure{halved.error().error};
  for (auto& [row, error] : halved->exceptions) batch.fail(row, std::move(error));

  std::ranges::stable_sort(made, {}, &Made::row);
  batch.whole_parts = publishes_;
  batch.parts.clear();
  batch.first_parts.assign(1, 0);
  auto next = made.begin();
  for (Row row = 0; row < batch.size(); ++row) {
    for (; next != made.end() && next->row == row; ++next) {
      batch.parts.push_back({.key = next->key ? kept_in(batch.arena, *next->key) : batch.entries[row].key,
                             .payload = kept_in(batch.arena, next->payload),
                             .topic = kept_in(batch.arena, next->topic),
                             .headers = kept_in(batch.arena, next->headers)});
    }
    batch.first_parts.push_back(static_cast<std::uint32_t>(batch.parts.size()));
    if (batch.verdicts[row].stage == Stage::fresh && batch.parts_of(row).empty()) batch.finish(row, Outcome::ignored);
  }
  return {};
}

Result<> Transform::check(Tx& tx) const {
  const Batch none;
  std::vector<Made> made;
  return probe(tx, [&](Rows rows) { return run(tx, none, rows, made); });
}

}  // namespace pawl::detail
