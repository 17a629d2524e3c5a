#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <pawl/job.hpp>

#include "state/dead_letters.hpp"
#include "state/work.hpp"

// Reading jobs. Those that are still in pawl_enqueue show only in `count_by_state`.
namespace pawl::detail {

// As users know them. `StoredJob` explains them.
inline constexpr std::array<std::string_view, 8> job_states{"scheduled", "retrying",  "blocked",  "ready",
                                                            "running",   "suspended", "incident", "done"};

// What is empty matches all.
struct JobFilter {
  std::vector<std::int64_t> ids{};
  std::string type{};
  std::string key{};         // Any of its three.
  std::string unique_key{};  // Of a job that is not done.
  std::string state{};
  std::string reason{};  // Any part of it.
  std::string cause{};
  bool failed = false;  // At least once, and not done.
  bool incident = false;
  std::optional<Duration> due_for{};  // It could run, or waits only for its key, and has been due this long.
  std::string definition{};           // These two are of processes.
  std::string job_definition{};

  bool operator==(const JobFilter&) const = default;
};

// One of `job_states`, given the parameter that holds the time. A timer that is due only lacks a runner to notice.
[[nodiscard]] std::string job_state_sql(std::string_view now);

// For the audit trail.
[[nodiscard]] std::string describe(const JobFilter& filter);
// Adds the filter's tests to `condition`.
[[nodiscard]] Condition matching(const JobFilter& filter, const Tx& tx, Condition condition = {});

// Oldest first. A page costs the same however many jobs there are, unless it searches for a key or a reason.
[[nodiscard]] Result<std::vector<StoredJob>> read_jobs(Tx& tx, const JobFilter& filter, const Page& page);
[[nodiscard]] Result<std::int64_t> count_jobs(Tx& tx, const JobFilter& filter);
// Whether a job or a runner of this type has left a trace.
[[nodiscard]] Result<bool> knows_job_type(Tx& tx, const std::string& type);

struct JobCount {
  std::map<std::string, std::int64_t> by_state{};  // One of `job_states`, or "incoming" for the rows of pawl_enqueue.
  std::int64_t overdue = 0;                        // Ready or blocked, and due for some time.

  [[nodiscard]] std::int64_t in(const std::string& state) const {
    return by_state.contains(state) ? by_state.at(state) : 0;
  }
  [[nodiscard]] std::int64_t due() const { return in("ready") + in("blocked"); }
};

// By type.
[[nodiscard]] Result<std::map<std::string, JobCount>> count_by_state(Tx& tx, Duration overdue_after);

}  // namespace pawl::detail
