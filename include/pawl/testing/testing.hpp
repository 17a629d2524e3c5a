#pragma once

// The kit for testing pipelines with no files, servers or sleeping.

#include <pawl/pawl.hpp>
#include <pawl/testing/doubles.hpp>
#include <pawl/testing/manual_clock.hpp>

namespace pawl::testing {

// Settings for an in-memory store, which lives as long as its engine, with a manual clock and no logs.
[[nodiscard]] inline Settings in_memory(std::vector<Pipeline> pipelines,
                                        std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>()) {
  return {.store = ":memory:",
          .pipelines = std::move(pipelines),
          .log = {.level = LogLevel::off},
          .clock = std::move(clock)};
}

}  // namespace pawl::testing
