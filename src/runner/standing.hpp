#pragma once

#include <mutex>
#include <optional>

#include "runner/flights.hpp"
#include "state/pipelines.hpp"
#include "state/runners.hpp"

namespace pawl::detail {

// How a runner is doing, as told to the log, to the store and to other threads.
class Standing {
 public:
  struct Ending {
    State state = State::stopped;  // Or `failed`.
    std::optional<Obstacle> why{};
    std::vector<std::string> never_seen{};
    std::int64_t parked = 0;
  };

  Standing(const World& world, bool jobs) : world_{world}, jobs_{jobs}, backoff_{world.seed + 1} {}

  // Any thread may call it.
  [[nodiscard]] PipelineReport report() const;
  [[nodiscard]] State state() const { return report_.state; }
  [[nodiscard]] Heartbeat heartbeat() const;
  [[nodiscard]] Heartbeat heartbeat_for(const Ending& ending) const;
  [[nodiscard]] Vitals vitals() const;
  [[nodiscard]] bool has_reason() const { return !report_.reason.empty(); }

  void become(State state);
  void update(const Counts& counts, SourceStatus source);
  // Names what it is waiting for, or nothing, without taking that for an outage.
  void wait_for(std::optional<Obstacle> obstacle);

  // Notes a failure that waiting may mend, and returns how long to wait.
  [[nodiscard]] Duration suffer(const Obstacle& obstacle, Instant now);
  // Counts the time from now on as part of an outage, should one show.
  void suspect(Instant now) { outage_since_ = outage_since_.value_or(now); }
  [[nodiscard]] Duration outage_length(Instant now) const { return now - outage_since_.value_or(now); }
  [[nodiscard]] bool in_outage() const { return failures_ > 0; }
  void recover(Instant now);

  // Tells of the outage of a handler's service, or of its end. The sink does the waiting.
  void note_service(const std::optional<Outage>& outage, Instant now);
  void end(Ending ending);

 private:
  void log_totals() const;
  void set_failures(int failures);
  void show_waiting() const;

  const World& world_;
  bool jobs_;
  Backoff backoff_;
  mutable std::mutex mutex_;  // Guards writes to `report_`, and reads from other threads.
  PipelineReport report_;
  std::string blocked_at_;
  std::optional<Instant> outage_since_;
  std::optional<Outage> service_;
  int failures_ = 0;
  Instant logged_at_{};
};

}  // namespace pawl::detail
