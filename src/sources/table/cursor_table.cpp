#include "sources/table/cursor_table.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "codec/json.hpp"
#include "core/json_text.hpp"
#include "core/text.hpp"
#include "sources/table/lookback.hpp"
#include "store/sql_text.hpp"

namespace pawl::detail {

std::string pack_cursor(const Cursor& cursor) {
  std::string packed;
  for (const Value& value : cursor) {
    const Value::Variant& variant = value.variant();
    const auto* real = std::get_if<double>(&variant);
    const char* kind = real != nullptr                                 ? "real"
                       : std::holds_alternative<std::int64_t>(variant) ? "int"
                       : std::holds_alternative<Bytes>(variant)        ? "bytes"
                                                                       : "text";
    pack_pair(packed, kind, real != nullptr ? fmt::format("{}", *real) : value.text());
  }
  return packed;
}

Cursor unpack_cursor(std::string_view packed) {
  Cursor cursor;
  for (const auto& [kind, text] : unpack_pairs(packed)) {
    const Value value{text};
    cursor.push_back(kind == "real"    ? value.real()
                     : kind == "int"   ? value.integer()
                     : kind == "bytes" ? Bytes{text}
                                       : value);
  }
  return cursor;
}

Result<CursorTable> CursorTable::open(Tx& tx, const TableSource& source) {
  const std::vector<ColumnInfo> columns = PAWL_TRY(tx.columns_of(source.table));
  if (columns.empty()) return fatal(fmt::format("there is no table \"{}\" to read", printable(source.table)));
  CursorTable table;
  table.source_ = source;
  table.sqlite_ = tx.dialect() == Dialect::sqlite;
  table.table_ = quote_table(source.table, tx.dialect());
  table.key_ = PAWL_TRY(tx.primary_key_of(source.table));
  std::vector<std::string> wanted = source.cursor;
  std::ranges::copy_if(table.key_, std::back_inserter(wanted),
                       [&](const std::string& name) { return !is_among(source.cursor, name); });
  for (const std::string& name : wanted) {
    const ColumnInfo* column = find_column(columns, name);
    if (column == nullptr) {
      std::vector<std::string> names;
      std::ranges::transform(columns, std::back_inserter(names), &ColumnInfo::name);
      return fatal(fmt::format(R"(the table "{}" has no column "{}" for the `cursor`{})", source.table, printable(name),
                               did_you_mean(name, names)));
    }
    table.cursor_.push_back(*column);
  }
  return table;
}

std::string CursorTable::cursor_names() const {
  std::vector<std::string> names;
  for (const ColumnInfo& column : cursor_) names.push_back(quote_stored_name(column.name));
  return join(names);
}

std::string CursorTable::parameter(std::size_t number, const ColumnInfo& column) const {
  return sqlite_ ? fmt::format("${}", number) : fmt::format("CAST(${} AS {})", number, column.type);
}

Result<Value> CursorTable::horizon(Tx& tx) const {
  Value latest = PAWL_TRY(tx.value(fmt::format("SELECT {0} FROM {1} WHERE {0} IS NOT NULL ORDER BY 1 DESC LIMIT 1",
                                               quote_stored_name(cursor_[0].name), table_)));
  if (latest.is_null()) return latest;
  const Result<Value> bound = look_back(latest, source_);
  if (bound) return bound;
  return fatal(
      fmt::format(R"(`lookback` cannot be taken from the column "{}": {})", cursor_[0].name, bound.error().message));
}

// SQLite's own JSON would cut floats to 15 digits, and refuse blobs.
std::string CursorTable::json_of(std::span<const std::string> names, std::span<const Value> values) const {
  if (!sqlite_) return values[0].text();
  JsonObject object;
  for (std::size_t i = 0; i < values.size(); ++i) object.add(names[i], values[i]);
  return object.text();
}

Result<std::vector<CursorRow>> CursorTable::read(Tx& tx, const Cursor& after, const Value& horizon,
                                                 std::size_t limit) const {
  std::vector<std::string> columns;
  std::vector<std::string> values;
  std::vector<std::string> bounds;
  std::string condition = "true";
  Values parameters{horizon};
  for (const ColumnInfo& column : cursor_) {
    const std::string& name = columns.emplace_back("t." + quote_stored_name(column.name));
    values.push_back(sqlite_ ? name : fmt::format("CAST({} AS text)", name));
    bounds.push_back(parameter(bounds.size() + 2, column));
    condition += fmt::format(" AND {} IS NOT NULL", name);
  }
  if (!after.empty()) condition += fmt::format(" AND ({}) > ({})", join(columns), join(bounds));
  parameters.insert(parameters.end(), after.begin(), after.end());
  const Table table =
      PAWL_TRY(tx.query(fmt::format("SELECT {} >= {}, {}, {} FROM {} AS t WHERE {} ORDER BY {} LIMIT {}", columns[0],
                                    parameter(1, cursor_[0]), join(values), sqlite_ ? "t.*" : "row_to_json(t.*)",
                                    table_, condition, join(columns), limit),
                        parameters));
  const std::size_t first = 1 + cursor_.size();
  std::vector<CursorRow> rows;
  rows.reserve(table.rows.size());
  for (const Values& row : table.rows) {
    CursorRow& made = rows.emplace_back(
        CursorRow{.cursor = {row.begin() + 1, row.begin() + std::ssize(cursor_) + 1},
                  .json = json_of(std::span{table.columns}.subspan(first), std::span{row}.subspan(first)),
                  .recent = row[0].integer() != 0});
    std::vector<std::string> key;
    for (const std::string& name : key_) key.push_back(made.cursor[find_column(cursor_, name) - cursor_.data()].text());
    if (!key.empty()) made.key = key.size() == 1 ? key.front() : json_strings(key);
  }
  return rows;
}

Result<std::vector<std::string>> CursorTable::warnings(Tx& tx) const {
  const std::string& first = cursor_[0].name;
  const bool indexed = (key_.size() == 1 && key_[0] == first) || !PAWL_TRY(sqlite_ ? tx.value(R"(
    SELECT 1 FROM pragma_index_list($1) AS list, pragma_index_info(list.name) AS part
    WHERE part.seqno = 0 AND part.name = $2 AND NOT list.partial)",
                                                                                              {source_.table, first})
                                                                                   : tx.value(R"(
    SELECT 1 FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0]
    WHERE indrelid = to_regclass($1) AND attname = $2 AND indisvalid AND indpred IS NULL)",
                                                                                              {table_, first}))
                                                                      .is_null();
  std::vector<std::string> found;
  if (!indexed) {
    found.push_back(fmt::format(
        "the cursor has no index, so each look reads all of the table; CREATE INDEX {} ON {} ({})",
        quote_stored_name(source_.table.substr(source_.table.rfind('.') + 1) + "_cursor"), table_, cursor_names()));
  }
  if (!PAWL_TRY(tx.value(fmt::format("SELECT 1 FROM {} WHERE {} IS NULL LIMIT 1", table_, quote_stored_name(first))))
           .is_null())
    found.push_back(fmt::format("some rows have NULL for \"{}\", and are not read until that is set", first));
  return found;
}

}  // namespace pawl::detail
