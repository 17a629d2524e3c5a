#pragma once

// Beginning and watching staged retries. A run carries them out.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "jobs/job_queries.hpp"
#include "jobs/staged_retry.hpp"
#include "ops/desk.hpp"

namespace pawl::detail {

struct StagedProgress {
  StagedRetry retry{};
  std::vector<std::string> queues{};  // That it had members in when it was begun.
  std::int64_t held_back = 0;
  bool attended = false;  // A runner of one of them is alive.
};

// The same filter again resumes a retry that has halted, or joins one that is running. None if there is nothing to
// retry.
[[nodiscard]] Result<std::optional<StagedProgress>> begin_staged(Desk& desk, JobFilter filter, const Staging& staging);
[[nodiscard]] Result<std::optional<StagedProgress>> begin_staged(Desk& desk, const DeadLetterFilter& filter,
                                                                 const Staging& staging);

[[nodiscard]] Result<StagedProgress> find_staged(Desk& desk, std::int64_t id);
[[nodiscard]] Result<> refresh(Desk& desk, StagedProgress& progress);

}  // namespace pawl::detail
