#pragma once

#include "ops/explain/explain.hpp"

namespace pawl::detail {

// Puts right what is said of a pipeline that reads a webhook or a table, writes a file, or has a schema.
void explain_edges(const Settings& settings, const Pipeline& pipeline, Explanation& explanation);

}  // namespace pawl::detail
