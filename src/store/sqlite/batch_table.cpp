#include "store/sqlite/batch_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <span>
#include <unordered_map>

#include "core/text.hpp"
#include "store/sql_text.hpp"

namespace pawl::detail {
namespace {

struct BatchTable : sqlite3_vtab {
  const Loaded* loaded = nullptr;
};

struct BatchCursor : sqlite3_vtab_cursor {
  const Loaded* loaded = nullptr;
  Rows rows;
  std::size_t at = 0;
  RowList sorted;
  std::string scratch;
};

struct ToResult {
  sqlite3_context* context;

  void null() const { sqlite3_result_null(context); }
  void integer(std::int64_t number) const { sqlite3_result_int64(context, number); }
  void real(double number) const { sqlite3_result_double(context, number); }
  void text(std::string_view text, sqlite3_destructor_type lifetime) const {
    sqlite3_result_text(context, text.data(), static_cast<int>(text.size()), lifetime);
  }
  void blob(std::string_view bytes) const { sqlite3_result_blob64(context, bytes.data(), bytes.size(), SQLITE_STATIC); }
};

// Sorts by one field as SQLite would, and stably. Batches repeat their keys, so sorting just the distinct ones
// makes GROUP BY several times faster than SQLite's own sorter does.
template <class Key>
void sort_by(const Batch& batch, std::size_t field, Key (Cell::*key_of)() const, RowList& rows) {
  std::unordered_map<Key, Row> groups;  // Group 0 is NULL.
  RowList group_of;
  group_of.reserve(rows.size());
  RowList starts{0};
  for (const Row row : rows) {
    batch.prefetch(rows, group_of.size());
    const Cell cell = batch.cell(row, field);
    const Row group = cell.is_null() ? 0 : groups.try_emplace((cell.*key_of)(), starts.size()).first->second;
    if (group == starts.size()) starts.push_back(0);
    ++starts[group];
    group_of.push_back(group);
  }
  std::vector<std::pair<Key, Row>> order{groups.begin(), groups.end()};
  std::ranges::sort(order);
  Row next = std::exchange(starts[0], 0);
  for (const auto& [key, group] : order) next += std::exchange(starts[group], next);
  RowList sorted(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) sorted[starts[group_of[i]]++] = rows[i];
  rows = std::move(sorted);
}

int connect(sqlite3* database, void* relations, int /*count*/, const char* const* arguments, sqlite3_vtab** table,
            char** /*error*/) {
  const Loaded& loaded = (*static_cast<LoadedRelations*>(relations))[arguments[2]];
  if (loaded.relation == nullptr) return SQLITE_ERROR;
  std::vector<std::string> columns;
  for (const Column& column : loaded.relation->columns) {
    columns.push_back(column_definitions({column}, Dialect::sqlite) +
                      (column.origin == Origin::field ? "" : " HIDDEN"));
  }
  const int code = sqlite3_declare_vtab(database, fmt::format("CREATE TABLE x ({})", join(columns)).c_str());
  if (code == SQLITE_OK) *table = new BatchTable{{}, &loaded};
  return code;
}

int disconnect(sqlite3_vtab* table) {
  delete static_cast<BatchTable*>(table);
  return SQLITE_OK;
}

// The plan's number lists the columns to sort by, each plus one, in 10 bits each and the last in the lowest.
constexpr unsigned plan_bits = 10;
constexpr int plan_columns_max = 3;

int plan(sqlite3_vtab* table, sqlite3_index_info* info) {
  const Columns& columns = static_cast<BatchTable*>(table)->loaded->relation->columns;
  info->estimatedRows = 10'000;
  info->estimatedCost = 10'000;
  if (info->nOrderBy == 0 || info->nOrderBy > plan_columns_max) return SQLITE_OK;
  unsigned sort = 0;
  for (const auto& term : std::span{info->aOrderBy, static_cast<std::size_t>(info->nOrderBy)}) {
    if (term.desc != 0 || term.iColumn < 0 || term.iColumn + 1 >= (1 << plan_bits)) return SQLITE_OK;
    const Column& column = columns[term.iColumn];
    if (column.origin != Origin::field || column.type == Type::real) return SQLITE_OK;
    sort = (sort << plan_bits) | static_cast<unsigned>(term.iColumn + 1);
  }
  info->idxNum = static_cast<int>(sort);
  info->orderByConsumed = 1;
  return SQLITE_OK;
}

int start(sqlite3_vtab_cursor* base, int plan, const char* /*name*/, int /*count*/, sqlite3_value** /*values*/) {
  auto& cursor = *static_cast<BatchCursor*>(base);
  const Loaded& loaded = *cursor.loaded;
  cursor.at = 0;
  cursor.rows = loaded.rows;
  if (plan == 0 || loaded.rows.empty()) return SQLITE_OK;
  cursor.sorted = loaded.rows;
  for (auto sort = static_cast<unsigned>(plan); sort != 0; sort >>= plan_bits) {
    const Column& column = loaded.relation->columns[(sort & ((1U << plan_bits) - 1)) - 1];
    if (holds_text(column.type)) {
      sort_by(*loaded.batch, column.field, &Cell::text, cursor.sorted);
    } else {
      sort_by(*loaded.batch, column.field, &Cell::integer, cursor.sorted);
    }
  }
  cursor.rows = cursor.sorted;
  return SQLITE_OK;
}

sqlite3_module make_module() {
  sqlite3_module module{};
  // Were these two the same function, the module's own name would be a table.
  module.xCreate = [](auto... arguments) { return connect(arguments...); };
  module.xConnect = connect;
  module.xDisconnect = module.xDestroy = disconnect;
  module.xBestIndex = plan;
  module.xFilter = start;
  module.xOpen = [](sqlite3_vtab* table, sqlite3_vtab_cursor** cursor) {
    auto* opened = new BatchCursor{};
    opened->loaded = static_cast<BatchTable*>(table)->loaded;
    *cursor = opened;
    return SQLITE_OK;
  };
  module.xClose = [](sqlite3_vtab_cursor* cursor) {
    delete static_cast<BatchCursor*>(cursor);
    return SQLITE_OK;
  };
  module.xNext = [](sqlite3_vtab_cursor* base) {
    auto& cursor = *static_cast<BatchCursor*>(base);
    cursor.loaded->batch->prefetch(cursor.rows, ++cursor.at);
    return SQLITE_OK;
  };
  module.xEof = [](sqlite3_vtab_cursor* base) {
    const auto& cursor = *static_cast<BatchCursor*>(base);
    return cursor.at >= cursor.rows.size() ? 1 : 0;
  };
  module.xColumn = [](sqlite3_vtab_cursor* base, sqlite3_context* context, int column) {
    auto& cursor = *static_cast<BatchCursor*>(base);
    const Loaded& loaded = *cursor.loaded;
    hand_over(loaded, cursor.rows[cursor.at], loaded.relation->columns[column], cursor.scratch, ToResult{context});
    return SQLITE_OK;
  };
  module.xRowid = [](sqlite3_vtab_cursor* base, sqlite3_int64* rowid) {
    const auto& cursor = *static_cast<BatchCursor*>(base);
    *rowid = cursor.rows[cursor.at];
    return SQLITE_OK;
  };
  return module;
}

}  // namespace

int register_batch_tables(sqlite3* database, LoadedRelations& loaded) {
  static const sqlite3_module module = make_module();
  return sqlite3_create_module(database, "pawl_batch", &module, &loaded);
}

}  // namespace pawl::detail
