#include "verify/contents.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/text.hpp"
#include "store/sql_text.hpp"

namespace pawl::detail {
namespace {

// What Pawl or the database fills in.
const std::vector<std::string>& own_columns() {
  static const std::vector<std::string> columns{"pawl_outbox.id",  "pawl_outbox.event_id", "pawl_outbox.created_at",
                                                "pawl_enqueue.id", "pawl_enqueue.run_at",  "pawl_enqueue.enqueued_at"};
  return columns;
}

Result<std::vector<std::string>> users_tables(Tx& tx) {
  std::vector<std::string> names = PAWL_TRY(
      tx.texts(tx.dialect() == Dialect::sqlite
                   ? "SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY name"
                   : "SELECT tablename FROM pg_tables WHERE schemaname = current_schema() ORDER BY tablename"));
  std::erase_if(names,
                [](const std::string& name) { return name.starts_with("pawl_") || name.starts_with("sqlite_"); });
  return names;
}

Result<std::vector<std::string>> numbered_columns(Tx& tx, const std::string& table) {
  if (tx.dialect() == Dialect::sqlite) return std::vector<std::string>{};
  return tx.texts(R"(
    SELECT attname FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped
      AND pg_get_serial_sequence($1, attname) IS NOT NULL)",
                  {quote_table(table, Dialect::postgres)});
}

Result<TableContent> read_content(Tx& tx, const std::string& table, const std::vector<std::string>& ignored) {
  TableContent content{.name = table};
  content.columns = PAWL_TRY(tx.columns_of(table));
  if (content.columns.empty()) return fatal(fmt::format("there is no table \"{}\"; create it in `setup`", table));
  const std::vector<std::string> numbered = PAWL_TRY(numbered_columns(tx, table));
  std::erase_if(content.columns, [&](const ColumnInfo& column) {
    const std::string full = table + "." + column.name;
    return is_among(ignored, column.name) || is_among(ignored, full) || is_among(own_columns(), full) ||
           is_among(numbered, column.name);
  });
  std::vector<std::string> values;
  for (const ColumnInfo& column : content.columns) {
    const std::string name = quote_stored_name(column.name);
    const bool time =
        tx.dialect() == Dialect::postgres && column.type.starts_with("timestamp") && !column.type.ends_with(']');
    values.push_back(time ? fmt::format(R"(to_char({}, 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"'))", name) : name);
  }
  if (values.empty()) return content;
  content.rows =
      PAWL_TRY(tx.query(fmt::format("SELECT {} FROM {}", join(values), quote_table(table, tx.dialect())))).rows;
  return content;
}

std::string comparable_text(const Value& value) {
  if (value.is_null()) return "N";
  const Value::Variant& variant = value.variant();
  if (std::holds_alternative<bool>(variant)) return "V" + std::to_string(value.integer());
  if (const auto* real = std::get_if<double>(&variant)) {
    const double rounded = std::abs(*real) < 1e-9 ? 0 : Value{fmt::format("{:.9g}", *real)}.real();
    return fmt::format("V{}", rounded);
  }
  std::string text = value.text();
  if (std::holds_alternative<Decimal>(variant) && text.contains('.')) {
    text.erase(text.find_last_not_of('0') + 1);
    if (text.ends_with('.')) text.pop_back();
  }
  return "V" + text;
}

using RowsByText = std::multimap<std::string, const Values*>;

RowsByText by_text(const std::vector<Values>& rows) {
  RowsByText sorted;
  for (const Values& row : rows) {
    std::string text;
    for (const Value& value : row) text += comparable_text(value) + '\0';
    sorted.emplace(std::move(text), &row);
  }
  return sorted;
}

std::vector<Values> rows_only_in(const RowsByText& these, const RowsByText& those) {
  std::vector<RowsByText::value_type> extra;
  std::set_difference(these.begin(), these.end(), those.begin(), those.end(), std::back_inserter(extra),
                      these.value_comp());
  std::vector<Values> rows;
  rows.reserve(extra.size());
  for (const auto& [text, row] : extra) rows.push_back(*row);
  return rows;
}

}  // namespace

Result<Contents> read_contents(Tx& tx, std::vector<std::string> tables, const std::vector<std::string>& ignored) {
  if (tables.empty()) tables = PAWL_TRY(users_tables(tx));
  tables.insert(tables.end(), {"pawl_outbox", "pawl_enqueue"});
  Contents contents;
  for (const std::string& table : tables) {
    if (!is_among(ignored, table)) contents.push_back(PAWL_TRY(read_content(tx, table, ignored)));
  }
  return contents;
}

std::vector<Mismatch> mismatches(const Contents& first, const Contents& second) {
  const std::vector<Values> none;
  std::vector<Mismatch> found;
  for (const TableContent& table : first) {
    const auto other = std::ranges::find(second, table.name, &TableContent::name);
    const RowsByText these = by_text(table.rows);
    const RowsByText those = by_text(other != second.end() ? other->rows : none);
    Mismatch mismatch{.table = table.name, .first = rows_only_in(these, those), .second = rows_only_in(those, these)};
    std::ranges::transform(table.columns, std::back_inserter(mismatch.columns), &ColumnInfo::name);
    if (!mismatch.first.empty() || !mismatch.second.empty()) found.push_back(std::move(mismatch));
  }
  return found;
}

}  // namespace pawl::detail
