#pragma once

#include <string>

#include "store/tx.hpp"

namespace pawl::detail {

// Creates the table, or adds the columns that it lacks. It never alters or drops one, and refuses a column that
// would not keep a field's values as they are.
[[nodiscard]] Result<> ensure_table(Tx& tx, const std::string& table, const Columns& columns, const Columns& key);

}  // namespace pawl::detail
