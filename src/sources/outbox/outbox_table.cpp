#include "sources/outbox/outbox_table.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "codec/times.hpp"
#include "core/json_text.hpp"
#include "core/text.hpp"
#include "store/sql_text.hpp"

namespace pawl::detail {
namespace {

std::optional<Instant> creation_time(const Value& value) {
  return value.is_null() ? std::nullopt : time_spelled(value.text());
}

std::string type_of_column(const std::vector<ColumnInfo>& found, const std::string& name) {
  return std::ranges::find_if(found, [&](const ColumnInfo& one) { return same_letters(one.name, name); })->type;
}

Result<OutboxColumns> fit_columns(const OutboxSource& source, const std::vector<ColumnInfo>& found, bool needs_topic) {
  struct Role {
    const char* name;
    std::string OutboxColumns::* column;
    bool required;
  };
  std::vector<std::string> names;
  std::ranges::transform(found, std::back_inserter(names), &ColumnInfo::name);
  OutboxColumns columns = source.columns;
  for (const auto& [role, member, required] :
       {Role{"id", &OutboxColumns::id, true}, Role{"order", &OutboxColumns::order, true},
        Role{"payload", &OutboxColumns::payload, true}, Role{"topic", &OutboxColumns::topic, needs_topic},
        Role{"key", &OutboxColumns::key, false}, Role{"event_id", &OutboxColumns::event_id, false},
        Role{"event_type", &OutboxColumns::event_type, false}, Role{"headers", &OutboxColumns::headers, false},
        Role{"time", &OutboxColumns::time, false}}) {
    std::string& name = columns.*member;
    if (std::ranges::any_of(names, [&](const std::string& one) { return same_letters(one, name); })) continue;
    if (required || (!name.empty() && name != OutboxColumns{}.*member)) {
      return fatal(fmt::format(R"(the outbox "{}" has no column "{}"; set `columns.{}` to one of {})", source.table,
                               printable(name), role, join(names)));
    }
    name.clear();
  }
  const std::string id_type = lower(type_of_column(found, columns.id));
  if (id_type.contains("int") || id_type.contains("num")) return columns;
  if (same_letters(columns.order, columns.id)) {
    return fatal(fmt::format(R"(the ids of the outbox "{}" do not say which row came first; add a column that counts )"
                             "up, such as a bigserial, and name it in `columns.order`",
                             source.table));
  }
  if (columns.event_id.empty()) columns.event_id = columns.id;
  return columns;
}

}  // namespace

Result<OutboxTable> OutboxTable::open(Tx& tx, const OutboxSource& source, bool needs_topic) {
  const std::vector<ColumnInfo> found = PAWL_TRY(tx.columns_of(source.table));
  if (found.empty()) return fatal(fmt::format(R"(the store has no table "{}" to relay)", printable(source.table)));
  OutboxTable outbox;
  outbox.name_ = source.table;
  const OutboxColumns& columns = outbox.columns_ = PAWL_TRY(fit_columns(source, found, needs_topic));

  const Dialect dialect = tx.dialect();
  const bool sqlite = dialect == Dialect::sqlite;
  const auto column = [dialect](const std::string& name) { return name.empty() ? "NULL" : quote_name(name, dialect); };
  const std::string table = quote_table(source.table, dialect);
  const std::string listed = sqlite ? "SELECT value FROM json_each($1)"
                                    : fmt::format("SELECT CAST(json_array_elements_text(CAST($1 AS json)) AS {})",
                                                  type_of_column(found, columns.id));
  outbox.read_ = fmt::format(
      R"(
    SELECT id, place, topic, key, payload, event_id, event_type, headers, made FROM (
      SELECT *, sum({size}) OVER (ORDER BY place, id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS ahead
      FROM (SELECT {id} AS id, {order} AS place, {} AS topic, {} AS key, {} AS payload, {} AS event_id,
                   {} AS event_type, {} AS headers, {} AS made
            FROM {table} WHERE {id} IS NULL OR {id} NOT IN ({listed}) ORDER BY 2, 1 LIMIT $2) AS oldest
    ) AS sized WHERE coalesce(ahead, 0) < $3 ORDER BY place, id)",
      column(columns.topic), column(columns.key), column(columns.payload), column(columns.event_id),
      column(columns.event_type), column(columns.headers), column(columns.time), fmt::arg("id", column(columns.id)),
      fmt::arg("order", column(columns.order)), fmt::arg("table", table), fmt::arg("listed", listed),
      fmt::arg("size", sqlite ? "length(CAST(payload AS blob))" : "octet_length(CAST(payload AS text))"));
  outbox.remove_ = sqlite ? fmt::format("DELETE FROM {} WHERE {} IN ({})", table, column(columns.id), listed)
                          : fmt::format("DELETE FROM {} WHERE {} = ANY(ARRAY({}))", table, column(columns.id), listed);
  outbox.lag_ = fmt::format("SELECT count(*), (SELECT {1} FROM {0} ORDER BY {2} LIMIT 1) FROM {0}", table,
                            column(columns.time), column(columns.order));
  return outbox;
}

Result<std::vector<OutboxRow>> OutboxTable::read(Tx& tx, const std::vector<std::string>& taken,
                                                 const Budget& budget) const {
  Table table = PAWL_TRY(tx.indexed(read_, {json_array(taken), budget.records, budget.bytes}));
  std::vector<OutboxRow> rows;
  rows.reserve(table.rows.size());
  for (Values& row : table.rows) {
    if (row[0].is_null() || std::holds_alternative<Bytes>(row[0].variant())) {
      return fatal(
          fmt::format(R"(a row of the outbox "{}" has an "{}" that is neither a number nor text)", name_, columns_.id));
    }
    rows.push_back({.id = std::move(row[0]),
                    .order = std::move(row[1]),
                    .topic = std::move(row[2]),
                    .key = std::move(row[3]),
                    .payload = std::move(row[4]),
                    .event_id = std::move(row[5]),
                    .event_type = std::move(row[6]),
                    .headers = std::move(row[7]),
                    .time = creation_time(row[8])});
  }
  return rows;
}

Result<> OutboxTable::remove(Tx& tx, const std::vector<std::string>& ids) const {
  const Result<Table> removed = tx.indexed(remove_, {json_array(ids)});
  if (!removed && removed.error().outcome == Outcome::reject) return fatal(removed.error().message);
  if (PAWL_TRY(removed).changed <= std::ssize(ids)) return {};
  return fatal(fmt::format(R"(rows of the outbox "{}" share an "{}"; `columns.id` must name its primary key)", name_,
                           columns_.id));
}

Result<bool> OutboxTable::is_empty(Tx& tx) const {
  return PAWL_TRY(tx.value(fmt::format("SELECT 1 FROM {} LIMIT 1", quote_table(name_, tx.dialect())))).is_null();
}

Result<OutboxLag> OutboxTable::lag(Tx& tx) const {
  const Table table = PAWL_TRY(tx.query(lag_));
  return OutboxLag{.rows = table.rows[0][0].integer(), .oldest = creation_time(table.rows[0][1])};
}

}  // namespace pawl::detail
