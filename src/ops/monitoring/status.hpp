#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "jobs/job_queries.hpp"
#include "jobs/staged_retry.hpp"
#include "ops/desk.hpp"
#include "ops/monitoring/lag.hpp"
#include "sources/file/file_position.hpp"
#include "state/runners.hpp"

namespace pawl::detail {

// What pipelines and job types have in common.
struct QueueStatus {
  std::string name{};
  // A runner's, or paused (a job type: suspended), or stalled, or interrupted if it vanished without a word.
  std::string state{};
  std::string reason{};
  bool declared = false;  // It is in the settings.
  bool paused = false;
  Counts totals{};  // Ever.
  std::optional<Instant> committed_at{};
  std::optional<Duration> stop_took{};
  std::vector<Vitals> runners{};

  // Of all its runners: the latest poll, the most failures, and the sums of records and workers.
  [[nodiscard]] Vitals together() const;
};

struct PipelineStatus : QueueStatus {
  std::int64_t parked = 0;
  std::int64_t dead_letters = 0;
  double dead_letters_per_minute = 0;  // Over the last five.
  std::optional<FileBacklog> backlog{};
  std::optional<RecordLag> lag{};
  std::optional<Error> lag_failure{};
};

struct JobTypeStatus : QueueStatus {
  JobCount jobs{};

  [[nodiscard]] std::int64_t done() const { return totals.done + totals.ignored; }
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

// It only reads, so it waits for no runner. It counts every row of the work table.
[[nodiscard]] Result<Status> read_status(Desk& desk);
// Its two halves, of which the second may wait for Kafka.
[[nodiscard]] Result<Status> read_stored_status(Desk& desk);
void add_lags(Desk& desk, std::vector<PipelineStatus>& pipelines);

[[nodiscard]] Result<std::optional<OldestTransaction>> oldest_transaction(Tx& tx);

}  // namespace pawl::detail
