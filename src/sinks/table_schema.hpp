#pragma once

#include <string>
#include <vector>

#include "store/tx.hpp"

namespace pawl::detail {

// What it takes to write to a table faithfully, where it is the user's own.
struct TableShape {
  struct Precision {
    Column column;
    int decimals = 0;
  };

  bool created = false;
  std::vector<Precision> precisions{};  // Columns that would round.
  std::vector<ColumnInfo> casts{};      // Columns such as a uuid, which take a text field only with a cast.
  bool entangled = false;               // Triggers, foreign keys or unique indexes tie its rows to others.

  // Rejects the first row that would be rounded.
  [[nodiscard]] RowResult<> check(const Batch& batch, Rows rows) const;
  // The SQL for a column of `from`, in the table's type.
  [[nodiscard]] std::string value_of(const Column& column, std::string_view from, Dialect dialect) const;
};

// Creates the table, or adds the columns that it lacks. It never alters or drops one, and refuses a column that
// would not keep a field's values as they are.
[[nodiscard]] Result<TableShape> ensure_table(Tx& tx, const std::string& table, const Columns& columns,
                                              const Columns& key);

}  // namespace pawl::detail
