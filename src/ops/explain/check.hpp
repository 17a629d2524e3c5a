#pragma once

#include <vector>

#include "ops/explain/explain.hpp"

namespace pawl::detail {

// In the order of the settings.
struct Explanations {
  std::vector<Explanation> pipelines{};
  std::vector<Explanation> jobs{};
  std::vector<Explanation> schedules{};
};

// Explains the settings, after trying their setup and SQL in a transaction that it rolls back, and each pipeline's
// fields on the beginning of its first file. It changes nothing, calls no handler, and creates no store.
[[nodiscard]] Result<Explanations> check_settings(const Settings& settings);

}  // namespace pawl::detail
