#pragma once

#include "ops/explain/explain.hpp"

namespace pawl::detail {

// Adds what holds for a pipeline as a version of a view.
void explain_version(const Settings& settings, const Pipeline& pipeline, Explanation& explanation);

}  // namespace pawl::detail
