#pragma once

// How two tables differ. The database does the work, and only the totals and the samples come back.

#include <cstdint>
#include <string>
#include <vector>

#include "views/database_view.hpp"

namespace pawl::detail {

struct ComparisonTerms {
  std::string old_table{};
  std::string new_table{};
  std::vector<std::string> key{};       // By default the primary key, or else the whole row.
  std::vector<std::string> decimals{};  // The columns that SQLite keeps as text, and that are numbers.
  std::int64_t samples = 0;
};

struct ColumnSum {
  std::string column{};
  Value old{};
  Value next{};
  Value change{};
};

// Its values are those of `Comparison::key`, and of `Comparison::others`. A side that lacks the row has none.
struct RowChange {
  Values key{};
  std::optional<Values> old{};
  std::optional<Values> next{};
};

// Only the columns that both have are compared. Rows count as often as they occur, and NULL equals NULL.
struct Comparison {
  std::vector<std::string> key{};
  std::vector<std::string> others{};
  ColumnChanges columns{};
  std::int64_t only_old = 0;
  std::int64_t only_new = 0;
  std::int64_t changed = 0;
  std::int64_t same = 0;
  std::vector<ColumnSum> sums{};
  std::vector<RowChange> samples{};  // The first by key.
};

[[nodiscard]] Result<Comparison> compare_tables(Tx& tx, const ComparisonTerms& terms);

}  // namespace pawl::detail
