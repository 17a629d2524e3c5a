#pragma once

#include "ops/explain/explain.hpp"

namespace pawl::detail {

// Of the job type that runs them. It fails if a file could not be deployed.
[[nodiscard]] Result<Explanation> explain_processes(const Settings& settings);

}  // namespace pawl::detail
