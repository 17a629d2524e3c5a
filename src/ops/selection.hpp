#pragma once

#include <span>
#include <string>

#include <pawl/engine.hpp>

namespace pawl::detail {

// The settings with only the pipelines, job types and schedules that are named; all if none is. A job type brings its
// schedules along.
[[nodiscard]] Result<Settings> only(Settings settings, std::span<const std::string> names);

}  // namespace pawl::detail
