#pragma once

#include <vector>

#include <pawl/report.hpp>

#include "engine/run.hpp"
#include "ops/monitoring/census.hpp"

namespace pawl::detail {

// Its labels take their values from the settings alone. `run` may be null.
[[nodiscard]] std::vector<Metric> collect_metrics(const Settings& settings, const Run* run, const SharedCensus& census);

}  // namespace pawl::detail
