#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "jobs/staged_retry.hpp"
#include "ops/desk.hpp"
#include "ops/lag.hpp"
#include "sources/file_position.hpp"

namespace pawl::detail {

struct PipelineStatus {
  std::string name{};
  std::string state{};  // A runner's, or paused, or stalled, or interrupted if it vanished without a word.
  std::string reason{};
  Counts totals{};
  std::int64_t parked = 0;
  std::int64_t dead_letters = 0;
  std::optional<FileBacklog> backlog{};
  std::optional<RecordLag> lag{};
  std::optional<Instant> committed_at{};
};

struct JobTypeStatus {
  std::string name{};
  std::string state{};  // As a pipeline's, with suspended for paused.
  std::string reason{};
  std::int64_t done = 0;                       // Ever.
  std::map<std::string, std::int64_t> jobs{};  // As `JobCounts` has them.
};

struct ScheduleStatus {
  std::string name{};
  std::string job{};
  std::optional<Instant> next{};
};

struct StagedStatus {
  StagedRetry retry{};
  std::int64_t held_back = 0;
};

// While it is open, PostgreSQL keeps every row that has died since, and claims must step over them.
struct OldestTransaction {
  std::int64_t pid = 0;
  std::string application{};
  std::optional<Duration> age{};  // Not shown for another role's session, without pg_read_all_stats.
};

// Pipelines and job types are those of the settings, then any others that the store knows.
struct Status {
  Instant now{};
  std::vector<PipelineStatus> pipelines{};
  std::vector<JobTypeStatus> jobs{};
  std::vector<ScheduleStatus> schedules{};
  std::vector<StagedStatus> staged{};  // Running or halted.
  std::optional<OldestTransaction> oldest_transaction{};
};

// It only reads, so it waits for no runner.
[[nodiscard]] Result<Status> read_status(Desk& desk);

}  // namespace pawl::detail
