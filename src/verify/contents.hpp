#pragma once

// What tables hold, in a form that can be compared.

#include <cstdint>
#include <string>
#include <vector>

#include "store/tx.hpp"

namespace pawl::detail {

struct TableContent {
  std::string name{};
  std::vector<ColumnInfo> columns{};
  std::vector<Values> rows{};
};

using Contents = std::vector<TableContent>;

// Reads `tables`, or else all of the user's, and the events and jobs that were added. `ignored` are names of tables or
// columns, or TABLE.COLUMN. Columns that PostgreSQL numbers itself are left out, since a crash makes it skip numbers.
[[nodiscard]] Result<Contents> read_contents(Tx& tx, std::vector<std::string> tables,
                                             const std::vector<std::string>& ignored);

// The rows that two contents of one table do not have in common.
struct Mismatch {
  std::string table{};
  std::vector<std::string> columns{};
  std::vector<Values> first{};
  std::vector<Values> second{};
};

// The order of rows does not count, nor a float's digits past the ninth, which the order of additions changes.
[[nodiscard]] std::vector<Mismatch> mismatches(const Contents& first, const Contents& second);

}  // namespace pawl::detail
