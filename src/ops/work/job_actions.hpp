#pragma once

#include <cstdint>
#include <string>

#include "jobs/job_control.hpp"
#include "ops/desk.hpp"

namespace pawl::detail {

// The way to the jobs of `desk`, which must outlive it. An id or a type that the filter names and the store lacks is an
// error.
[[nodiscard]] Result<JobControl> open_jobs(Desk& desk, const JobFilter& filter = {});

// Fails unless the settings or the store know the type.
[[nodiscard]] Result<> require_job_type(Desk& desk, const std::string& type);

// A filter of nothing but a type stands for the type itself, and so for its future jobs too.
[[nodiscard]] inline bool is_whole_type(const JobFilter& filter) {
  return !filter.type.empty() && filter == JobFilter{.type = filter.type};
}

// Tells the store each type's priority, which a process that does not serve the type needs to admit its jobs.
[[nodiscard]] Result<> publish_priorities(Desk& desk);

struct RunByHand {
  std::string outcome{};  // done, snoozed, retry, incident, or error if the fault was not the job's.
  std::string reason{};
};
// Runs one job once, in this process.
[[nodiscard]] Result<RunByHand> run_by_hand(Desk& desk, std::int64_t id);

}  // namespace pawl::detail
