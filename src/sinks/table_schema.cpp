#include "sinks/table_schema.hpp"

#include <fmt/core.h>

#include <algorithm>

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

}  // namespace

Result<> ensure_table(Tx& tx, const std::string& table, const Columns& columns, const Columns& key) {
  const Dialect dialect = tx.dialect();
  const std::string quoted = quote_table(table, dialect);
  const std::vector<ColumnInfo> existing = PAWL_TRY(tx.columns_of(table));
  if (existing.empty()) {
    // STRICT, so that SQLite refuses what it would otherwise convert.
    PAWL_TRY(tx.execute(fmt::format("CREATE TABLE {} ({}{}){}", quoted, column_definitions(columns, dialect),
                                    key.empty() ? "" : fmt::format(", PRIMARY KEY ({})", column_list(key, dialect)),
                                    dialect == Dialect::sqlite ? " STRICT" : "")));
    return {};
  }
  for (const Column& column : columns) {
    const auto found =
        std::ranges::find_if(existing, [&](const ColumnInfo& info) { return same_letters(info.name, column.name); });
    if (found == existing.end()) {
      PAWL_TRY(tx.execute(fmt::format("ALTER TABLE {} ADD COLUMN {}", quoted, column_definitions({column}, dialect))));
    } else if (would_alter(column, found->type, dialect)) {
      return fatal(fmt::format(
          R"(field "{}" is {}, but its column in "{}" is {}, which would change its values; make the column )"
          "{}, change the field's type, or load into a new table",
          column.name, type_name(column.type), table, found->type, sql_type(column, dialect)));
    }
  }
  return {};
}

}  // namespace pawl::detail
