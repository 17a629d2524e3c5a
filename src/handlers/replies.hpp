#pragma once

// What the handlers have in common.

#include <string>
#include <utility>
#include <vector>

#include "core/units.hpp"
#include "handlers/handlers.hpp"
#include "io/system.hpp"

namespace pawl::detail {

[[nodiscard]] inline Instant steady_now() { return steady_clock().now(); }

// When the time is up for a call that begins now. A timeout of zero is none.
[[nodiscard]] inline Instant deadline_of(const HandlerOptions& options) {
  return options.timeout > Duration{} ? after(steady_now(), options.timeout) : never;
}

[[nodiscard]] inline Error timed_out(const HandlerOptions& options) {
  return retry("the call timed out after " + duration_text(options.timeout)).error();
}

[[nodiscard]] inline Error cancelled() { return retry("the call was cancelled").error(); }

inline void hand_over(std::vector<Reply>& from, std::vector<Reply>& to) {
  for (Reply& reply : from) to.push_back(std::move(reply));
  from.clear();
}

}  // namespace pawl::detail
