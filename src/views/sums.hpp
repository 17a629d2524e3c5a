#pragma once

#include <array>
#include <string>
#include <vector>

#include "views/comparison.hpp"

namespace pawl::detail {

// As far as its declared type says. On SQLite one with no type may.
[[nodiscard]] bool holds_numbers(const ColumnInfo& column, Dialect dialect);
// Of an old and a new table. Whole numbers are summed exactly, past 64 bits too. SQLite sums the others as floats.
[[nodiscard]] Result<std::vector<ColumnSum>> sum_columns(Tx& tx, const std::array<std::string, 2>& tables,
                                                         const std::vector<std::string>& columns);

}  // namespace pawl::detail
