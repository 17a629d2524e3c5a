#pragma once

// What an engine tells about its work.

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <pawl/clock.hpp>
#include <pawl/source.hpp>

namespace pawl {

// Pawl's own.
[[nodiscard]] std::string_view version();

enum class State : std::uint8_t { created, starting, running, stopping, stopped, failed };

[[nodiscard]] std::string_view to_string(State state);

// Committed records: `read` is the sum of the four that follow it.
struct Counts {
  std::int64_t read = 0;
  std::int64_t done = 0;
  std::int64_t duplicate = 0;
  std::int64_t ignored = 0;
  std::int64_t dead = 0;
  std::int64_t retried = 0;  // Failed attempts after which a record was parked.

  Counts& operator+=(const Counts& other);
  bool operator==(const Counts&) const = default;
};

// One pipeline in one run.
struct PipelineReport {
  State state = State::created;
  Counts counts{};
  std::string reason{};                      // Why it failed, or what it is waiting for.
  std::vector<std::string> unfinished{};     // Input that ends in the middle of a record.
  std::vector<std::string> never_seen{};     // Fields that no record had.
  std::optional<std::int64_t> bytes_read{};  // Of files, this run.
  std::optional<std::int64_t> bytes_left{};
  std::int64_t parked = 0;  // In the store when the run ended.
};

// One job type in one run.
struct JobReport {
  State state = State::created;
  std::int64_t done = 0;
  std::int64_t retried = 0;
  std::int64_t incidents = 0;
  std::string reason{};  // Why it failed, or what it is waiting for.
};

// One run, by the names of its pipelines and job types.
struct Summary {
  std::map<std::string, PipelineReport> pipelines{};
  std::map<std::string, JobReport> jobs{};
  std::string trouble{};  // Why schedules or staged retries could not be kept, or `listen` not be served.

  [[nodiscard]] bool failed() const;
  // Whether the run made a dead letter or an incident, or left an unfinished record.
  [[nodiscard]] bool set_aside() const;
};

// A record that was set aside.
struct DeadLetter {
  std::int64_t id = 0;
  std::string pipeline{};
  std::string failure_class{};  // reject, conflict, or retry when its attempts ran out.
  std::string reason{};
  std::string cause{};   // The reason without what it quotes of the record, and so the same for many.
  std::string origin{};  // "sales.csv:212"
  std::string file{};
  std::int64_t line = 0;
  std::string topic{};
  std::string group{};
  std::int64_t partition = 0;
  Message message{};  // As it was read.
  std::int64_t attempts = 0;
  Instant first_failure{};
  Instant last_failure{};
  std::string trace_id{};
  std::string version{};
  bool replayable = true;
  bool queued = false;  // For replay.
};

// One series of what `/metrics` serves. docs/metrics.md explains each.
struct Metric {
  enum class Kind : std::uint8_t { counter, gauge, histogram };
  struct Bucket {
    double bound = 0;        // The last one's is infinite.
    std::int64_t count = 0;  // Of all observations up to the bound.
  };

  std::string name{};
  std::string help{};
  Kind kind = Kind::gauge;
  std::vector<std::pair<std::string, std::string>> labels{};
  double value = 0;  // Of a histogram: the sum of its observations.
  std::vector<Bucket> buckets{};
};

// In Prometheus's text format, for a server of your own.
[[nodiscard]] std::string prometheus_text(std::span<const Metric> metrics);

}  // namespace pawl
