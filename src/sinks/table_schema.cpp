#include "sinks/table_schema.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "codec/numbers.hpp"
#include "core/text.hpp"
#include "store/sql_text.hpp"

namespace pawl::detail {
namespace {

// Where the database would round or reinterpret a value without a word. Other mismatches fail by themselves.
bool would_alter(const Column& column, const std::string& type, Dialect dialect) {
  const auto is = [&type](std::initializer_list<std::string_view> parts) {
    return std::ranges::any_of(parts, [&type](std::string_view part) { return type.contains(part); });
  };
  const bool floating = is({"real", "floa", "doub"});
  if (dialect == Dialect::sqlite) {
    const bool keeps_text = type.empty() || type == "any" || (is({"char", "clob", "text", "blob"}) && !is({"int"}));
    return ((column.type == Type::decimal || column.type == Type::text) && !keeps_text) ||
           (column.type == Type::integer && floating);
  }
  const bool whole = type == "smallint" || type == "integer" || type == "bigint";
  return (column.type == Type::decimal && (floating || whole)) || (column.type == Type::real && whole) ||
         (column.type == Type::integer && floating) || (column.type == Type::timestamp && type == "date");
}

// On PostgreSQL: "numeric(10,2)", "timestamp(0) with time zone", "uuid".
void note_type(TableShape& shape, const Column& column, const std::string& type) {
  const bool rounds = type.starts_with("numeric(") || type.starts_with("timestamp(");
  if (rounds)
    shape.precisions.push_back({.column = column, .decimals = std::stoi(type.substr(type.find_last_of("(,") + 1))});
  if (column.type == Type::text && type != "text" && !type.starts_with("character") && !type.starts_with("bit")) {
    shape.casts.push_back({.name = column.name, .type = type});
  }
}

Result<bool> is_entangled(Tx& tx, const std::string& table) {
  const Value found = PAWL_TRY(tx.dialect() == Dialect::sqlite ? tx.value(R"(
    SELECT EXISTS (SELECT 1 FROM sqlite_schema WHERE type = 'trigger' AND tbl_name = $1 COLLATE NOCASE)
        OR EXISTS (SELECT 1 FROM sqlite_schema AS s, pragma_foreign_key_list(s.name) AS f
                   WHERE s.type = 'table' AND f."table" = $1 COLLATE NOCASE)
        OR EXISTS (SELECT 1 FROM pragma_index_list($1) WHERE "unique" AND origin <> 'pk'))",
                                                                          {table})
                                                               : tx.value(R"(
    SELECT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = to_regclass($1) AND NOT tgisinternal)
        OR EXISTS (SELECT FROM pg_constraint WHERE confrelid = to_regclass($1))
        OR EXISTS (SELECT FROM pg_index WHERE indrelid = to_regclass($1) AND indisunique AND NOT indisprimary))",
                                                                          {quote_table(table, tx.dialect())}));
  return found.integer() != 0;
}

bool fits(Cell cell, Type type, int decimals) {
  if (cell.is_null()) return true;
  std::string text;
  append_text(text, type == Type::timestamp ? Cell{cell.integer() % 1'000'000} : cell,
              type == Type::timestamp ? Type::integer : type);
  const Result<std::string> digits = to_decimal(type == Type::timestamp ? text + "e-6" : text, {});
  return !digits || to_decimal(fmt::format("{}e{}", *digits, decimals), 0).has_value();
}

}  // namespace

RowResult<> TableShape::check(const Batch& batch, Rows rows) const {
  for (const Row row : precisions.empty() ? Rows{} : rows) {
    for (const auto& [column, decimals] : precisions) {
      if (fits(batch.cell(row, column.field), column.type, decimals)) continue;
      return blame(
          row,
          reject(fmt::format("field \"{}\": its column would round it to {} decimals", column.name, decimals)).error());
    }
  }
  return {};
}

std::string TableShape::value_of(const Column& column, std::string_view from, Dialect dialect) const {
  const std::string value = fmt::format("{}.{}", from, quote_name(column.name, dialect));
  const auto cast = std::ranges::find(casts, column.name, &ColumnInfo::name);
  return cast == casts.end() ? value : fmt::format("CAST({} AS {})", value, cast->type);
}

Result<TableShape> ensure_table(Tx& tx, const std::string& table, const Columns& columns, const Columns& key) {
  const Dialect dialect = tx.dialect();
  const std::string quoted = quote_table(table, dialect);
  const std::vector<ColumnInfo> existing = PAWL_TRY(tx.columns_of(table));
  if (existing.empty()) {
    // STRICT, so that SQLite refuses what it would otherwise convert.
    PAWL_TRY(tx.execute(fmt::format("CREATE TABLE {} ({}{}){}", quoted, column_definitions(columns, dialect),
                                    key.empty() ? "" : fmt::format(", PRIMARY KEY ({})", column_list(key, dialect)),
                                    dialect == Dialect::sqlite ? " STRICT" : "")));
    return TableShape{.created = true};
  }
  TableShape shape{.entangled = PAWL_TRY(is_entangled(tx, table))};
  for (const Column& column : columns) {
    const auto found =
        std::ranges::find_if(existing, [&](const ColumnInfo& info) { return same_letters(info.name, column.name); });
    if (found == existing.end()) {
      PAWL_TRY(tx.execute(fmt::format("ALTER TABLE {} ADD COLUMN {}", quoted, column_definitions({column}, dialect))));
    } else if (would_alter(column, lower(found->type), dialect)) {
      return fatal(fmt::format(
          R"(field "{}" is {}, but its column in "{}" is {}, which would change its values; make the column )"
          "{}, change the field's type, or load into a new table",
          column.name, type_name(column.type), table, found->type, sql_type(column, dialect)));
    } else if (dialect == Dialect::postgres) {
      note_type(shape, column, found->type);
    }
  }
  return shape;
}

}  // namespace pawl::detail
