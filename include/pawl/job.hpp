#pragma once

// Durable jobs. docs/jobs.md has the rules, and docs/settings.md each setting.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <pawl/pipeline.hpp>

namespace pawl {

// A row of pawl_enqueue. An empty key is none.
struct Job {
  std::string type{};
  std::string payload = "{}";
  std::optional<Instant> run_at{};
  std::optional<std::int64_t> priority{};  // By default its type's.
  std::string exclusive_key{};
  std::string unique_key{};
  std::string business_key{};
  Headers headers{};
};

// The job exists if and when `tx` commits.
[[nodiscard]] Result<> enqueue(Transaction& tx, const Job& job);

struct PriorityRange {
  std::int64_t min = INT64_MIN;
  std::int64_t max = INT64_MAX;
};

struct JobType {
  std::string name{};
  AnySink handler{};  // Any but a `TableSink`.
  Sql setup{};
  std::vector<Field> fields{};
  int concurrency = 1;
  Rate rate{};
  std::optional<Retry> retry{};  // By default that of the settings.
  std::int64_t priority = 0;
  PriorityRange priority_range{};
  Duration ageing{};  // Off.
  Duration lease = std::chrono::seconds{30};
  int batch_size = 2000;
};

struct Schedule {
  std::string name{};
  std::string job{};
  std::string cron{};  // Or else `cycle`.
  std::string cycle{};
  std::string zone{};
  std::string payload = "{}";
  Duration jitter{};
  int catch_up = 1;
};

struct FailedAttempt {
  std::int64_t attempt = 0;
  Instant time{};
  std::string reason{};
};

// A job in the store.
struct StoredJob {
  std::int64_t id = 0;
  Job job{};
  // scheduled, retrying, blocked (behind its key), ready, running, suspended, incident, or done while it is kept.
  std::string state{};
  std::int64_t attempts = 0;  // Those that failed.
  std::string reason{};       // Of the last of them.
  std::string cause{};        // That reason without what it quotes of the payload.
  std::vector<FailedAttempt> history{};
};

}  // namespace pawl
