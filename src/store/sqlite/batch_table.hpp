#pragma once

// Relations as virtual tables, so that SQLite reads a batch where it lies.

#include <sqlite3.h>

#include <map>
#include <string>

#include "core/relation.hpp"

namespace pawl::detail {

struct Loaded {
  const Relation* relation = nullptr;
  const Batch* batch = nullptr;
  RowList rows{};
};

using LoadedRelations = std::map<std::string, Loaded>;

// Registers the module "pawl_batch", whose tables show the entry of `loaded` that has their name.
[[nodiscard]] int register_batch_tables(sqlite3* database, LoadedRelations& loaded);

// Hands a cell to `to`, which has the members null(), integer(n), real(x), text(s, lifetime) and blob(s).
template <class To>
void hand_over(const Loaded& loaded, Row row, const Column& column, std::string& scratch, const To& to) {
  const Cell cell = loaded.relation->at(*loaded.batch, row, column, scratch);
  if (cell.is_null()) return to.null();
  if (column.binary) return to.blob(cell.text());
  if (column.type == Type::integer || column.type == Type::boolean) return to.integer(cell.integer());
  if (column.type == Type::real) return to.real(cell.real());
  if (holds_text(column.type))
    return to.text(cell.text(), column.origin == Origin::field ? SQLITE_STATIC : SQLITE_TRANSIENT);
  scratch.clear();
  append_text(scratch, cell, column.type);
  return to.text(scratch, SQLITE_TRANSIENT);
}

}  // namespace pawl::detail
