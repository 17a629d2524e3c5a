#pragma once

#include <vector>

#include "ops/explain.hpp"

namespace pawl::detail {

// Explains each pipeline, after trying its setup and SQL in a transaction that it rolls back, and its fields on the
// beginning of its first file. It changes nothing, and creates no store.
[[nodiscard]] Result<std::vector<Explanation>> check_pipelines(const Settings& settings);

}  // namespace pawl::detail
