#pragma once

#include <cstdint>
#include <functional>

#include "ops/desk.hpp"
#include "state/causes.hpp"
#include "state/dead_letters.hpp"

namespace pawl::detail {

// An id or a pipeline that the filter names and the store lacks is an error in all of these.

[[nodiscard]] Result<std::int64_t> count_matching(Desk& desk, const DeadLetterFilter& filter);
// Oldest first.
[[nodiscard]] Result<std::vector<DeadLetter>> page_of_dead_letters(Desk& desk, const DeadLetterFilter& filter,
                                                                   const Page& page);
[[nodiscard]] Result<std::vector<CauseGroup>> read_causes(Desk& desk, SetAside what);
// Oldest first, a page at a time.
[[nodiscard]] Result<> visit_dead_letters(Desk& desk, const DeadLetterFilter& filter, bool payloads, std::int64_t limit,
                                          const std::function<void(const DeadLetter&)>& visit);

struct Replayed {
  std::int64_t queued = 0;
  std::int64_t not_replayable = 0;
};
[[nodiscard]] Result<Replayed> replay_matching(Desk& desk, const DeadLetterFilter& filter);
[[nodiscard]] Result<std::int64_t> discard_matching(Desk& desk, const DeadLetterFilter& filter);

}  // namespace pawl::detail
