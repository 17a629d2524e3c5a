#pragma once

#include <map>
#include <string>
#include <string_view>

#include "engine/run.hpp"
#include "ops/monitoring/census.hpp"

namespace pawl::detail {

inline constexpr std::string_view healthy = "ok";

using Health = std::map<std::string, std::string_view>;

// By queue: that, "failed", or "wedged" if it has had work for `stall_time`, and neither a commit nor a known reason.
// It waits for nothing, and does without the census if there is none.
[[nodiscard]] Health health_of(const Settings& settings, const Run& run, const SharedCensus& census);

}  // namespace pawl::detail
