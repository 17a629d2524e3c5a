#pragma once

// The rows that a sample should give: for orders.jsonl and the table revenue, those of orders.revenue.expected.csv or
// of any other format's ending.

#include <filesystem>
#include <map>
#include <string>

#include <pawl/pipeline.hpp>

#include "verify/contents.hpp"

namespace pawl::detail {

// By table, in lower case.
[[nodiscard]] Result<std::map<std::string, std::string>> expected_files(const std::filesystem::path& sample);
// Compares only the columns that the file has. Its rows are the first of each mismatch.
[[nodiscard]] Result<std::vector<Mismatch>> compare_with_expected(const std::string& file, const TableContent& actual,
                                                                  const Pipeline& pipeline, Dialect dialect);

}  // namespace pawl::detail
