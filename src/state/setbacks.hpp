#pragma once

#include <span>
#include <string>

#include "core/batch.hpp"
#include "store/tx.hpp"

namespace pawl::detail {

// A record or a job that is not through: it has to wait, or is out of attempts.
struct Setback {
  Row row = 0;
  Error error{};                   // Of its last failure. If it is dead, the outcome is its class.
  std::optional<Duration> wait{};  // None if it is dead.
  int failures = 0;                // The attempts that it has spent.
  Duration failing_for{};
  std::string_view group{};
  std::string forward_to{};  // The retry topic that it waits in, or the one that its dead letter is copied to.
};

// Stores records as parked or as dead letters, or updates the rows that they were claimed from. It also parks the
// parts of those that have fanned out.
[[nodiscard]] Result<> store_setbacks(Tx& tx, const std::string& queue, const Batch& batch,
                                      std::span<const Setback> setbacks, Rows fanned_out);

}  // namespace pawl::detail
