#pragma once

// The real clocks, log and randomness.

#include <cstdint>
#include <memory>
#include <string>

#include "core/world.hpp"

namespace pawl::detail {

// The time of day, for what is stored.
[[nodiscard]] Clock& wall_clock();
// Starts at the time of day and never steps, for scheduling.
[[nodiscard]] Clock& steady_clock();

[[nodiscard]] std::uint64_t random_seed();
[[nodiscard]] std::string new_run_id();
[[nodiscard]] std::string host_name();
// "user@host", for the audit trail.
[[nodiscard]] std::string operator_name();

// Writes to standard error.
[[nodiscard]] std::unique_ptr<Log> make_log(Logging options, std::string run);

}  // namespace pawl::detail
