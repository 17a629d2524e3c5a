#include "runner/standing.hpp"

#include <fmt/core.h>

#include "core/secrets.hpp"
#include "core/text.hpp"
#include "io/system.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;

std::string reason_of(const Obstacle& obstacle) {
  return without_secrets(obstacle.origin.empty() ? obstacle.error.message
                                                 : obstacle.origin + ": " + obstacle.error.message);
}

std::optional<Instant> unless_never(Instant time) { return time == never ? std::nullopt : std::optional{time}; }

}  // namespace

PipelineReport Standing::report() const {
  const std::scoped_lock lock{mutex_};
  return report_;
}

Heartbeat Standing::heartbeat() const {
  return {
      .state = std::string{to_string(state())}, .reason = report_.reason, .blocked_at = blocked_at_, .run = world_.run};
}

Heartbeat Standing::heartbeat_for(const Ending& ending) const {
  return {.state = std::string{to_string(ending.state)},
          .reason = ending.why ? reason_of(*ending.why) : "",
          .blocked_at = ending.why ? ending.why->position : "",
          .run = world_.run};
}

Vitals Standing::vitals() const {
  const Meter& meter = *world_.meter;
  return {.run = world_.run,
          .host = host_name(),
          .polled_at = unless_never(meter.polled_at),
          .failures = meter.failures_in_a_row(),
          .queued = meter.queued_records,
          .workers = meter.workers,
          .busy_workers = meter.busy_workers,
          .oldest_call_at = unless_never(meter.oldest_call_at),
          .oldest_call_job = meter.oldest_call_job,
          .commit_took = meter.last_commit_took,
          .waiting_for = meter.waiting ? report_.reason : "",
          .lone_record = service_ && meter.lone && !jobs_ ? service_->origin : ""};
}

void Standing::set_failures(int failures) {
  world_.meter->failed_steps = failures_ = failures;
  show_waiting();
}

void Standing::show_waiting() const { world_.meter->waiting = failures_ > 0 || service_; }

void Standing::become(State state) {
  if (state == report_.state) return;
  world_.log.write(state == State::running ? LogLevel::info : LogLevel::debug, world_.pipeline,
                   {.message = std::string{to_string(state)}});
  const std::scoped_lock lock{mutex_};
  report_.state = state;
}

void Standing::update(const Counts& counts, SourceStatus source) {
  const std::scoped_lock lock{mutex_};
  report_.counts = counts;
  report_.bytes_read = source.bytes_read;
  report_.bytes_left = source.bytes_left;
  report_.unfinished = std::move(source.unfinished);
}

void Standing::note_service(const std::optional<Outage>& outage, Instant now) {
  if (outage && (!service_ || now - logged_at_ >= 30s)) {
    logged_at_ = now;
    world_.warn({.message = "waiting", .position = outage->origin, .reason = outage->error.message});
  }
  if (!outage && service_) world_.info({.message = "going on after waiting " + duration_text(now - service_->since)});
  service_ = outage;
  show_waiting();
}

void Standing::wait_for(std::optional<Obstacle> obstacle) {
  if (service_ && failures_ == 0) obstacle.emplace(*service_);
  blocked_at_ = obstacle ? obstacle->position : "";
  const std::scoped_lock lock{mutex_};
  report_.reason = obstacle ? reason_of(*obstacle) : "";
}

Duration Standing::suffer(const Obstacle& obstacle, Instant now) {
  suspect(now);
  set_failures(failures_ + 1);
  if (failures_ == 1 || now - logged_at_ >= 30s) {
    logged_at_ = now;
    world_.warn({.message = "waiting", .position = obstacle.origin, .reason = obstacle.error.message});
  }
  wait_for(obstacle);
  return backoff_.after(failures_, 50ms, 2s);
}

void Standing::recover(Instant now) {
  if (failures_ > 0) {
    set_failures(0);
    world_.info({.message = "going on after waiting " + duration_text(outage_length(now))});
    wait_for(std::nullopt);
  }
  outage_since_.reset();
}

void Standing::log_totals() const {
  const Counts& counts = report_.counts;
  world_.info({.message = jobs_
                              ? fmt::format("stopped: {} done, {} retried, {}", grouped(counts.read - counts.dead),
                                            grouped(counts.retried), counted(counts.dead, "incident"))
                              : fmt::format("stopped after {}: {} done, {} duplicate, {} ignored, {} dead",
                                            counted(counts.read, "record"), grouped(counts.done),
                                            grouped(counts.duplicate), grouped(counts.ignored), grouped(counts.dead))});
}

void Standing::end(Ending ending) {
  auto& [state, why, never_seen, parked] = ending;
  service_.reset();
  wait_for(why);
  set_failures(0);
  outage_since_.reset();
  if (state == State::failed && why)
    world_.error({.message = "failed", .position = why->origin, .reason = why->error.message});
  if (state == State::stopped && why)
    world_.warn({.message = "left waiting", .position = why->origin, .reason = why->error.message});
  for (const std::string& place : report_.unfinished) world_.warn({.message = "unfinished", .reason = place});
  for (const std::string& field : never_seen) {
    world_.warn({.message = fmt::format("no record had the field \"{}\"; check its name and `from`", field)});
  }
  if (parked > 0) world_.info({.message = counted(parked, "record") + " left parked for the next run"});
  if (state == State::stopped) log_totals();
  const std::scoped_lock lock{mutex_};
  report_.never_seen = std::move(never_seen);
  report_.parked = parked;
  report_.state = state;
}

}  // namespace pawl::detail
